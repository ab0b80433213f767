//! Text in which the settings are still values.

use std::fmt;

use crate::wording::{Setting, Wording};

/// Joins its arguments into a [`Message`]. A literal is formatted as by [`format!`], and anything else is a string or
/// another message.
#[macro_export]
macro_rules! message {
    (@join $start:expr;) => { $start };
    (@join $start:expr; $text:literal $(, $($rest:tt)*)?) => {
        $crate::message!(@join $start.and(::std::format!($text)); $($($rest)*)?)
    };
    (@join $start:expr; $part:expr $(, $($rest:tt)*)?) => {
        $crate::message!(@join $start.and($part); $($($rest)*)?)
    };
    ($($parts:tt)+) => { $crate::message!(@join $crate::Message::default(); $($parts)+) };
}

/// An error or a note: some text, the settings that it names, and perhaps a remedy.
///
/// It is displayed with the settings as flags, unless it is given [another wording](Self::with_wording).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Message {
    pub(crate) parts: Vec<Part>,
    help: Option<Box<Message>>,
    wording: Wording,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Part {
    Text(String),
    Setting { name: String, value: Option<String>, value_is_from_data: bool },
}

impl Message {
    /// Names a setting, in snake case.
    pub fn setting(name: &str) -> Self {
        Self::of(Part::Setting { name: name.into(), value: None, value_is_from_data: false })
    }

    /// Names a setting with a value that is a plain word or a number.
    pub fn setting_with_value(name: &str, value: &str) -> Self {
        Self::of(Part::Setting { name: name.into(), value: Some(value.into()), value_is_from_data: false })
    }

    /// Names a setting with a value from the user's data, such as the name of a column.
    pub fn setting_with_data(name: &str, value: &str) -> Self {
        Self::of(Part::Setting { name: name.into(), value: Some(value.into()), value_is_from_data: true })
    }

    fn of(part: Part) -> Self {
        Self { parts: vec![part], ..Self::default() }
    }

    /// Appends text or another message. If that has a remedy, it takes the place of this one's.
    pub fn and(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        for part in next.parts {
            match (self.parts.last_mut(), part) {
                (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
                (_, part) => self.parts.push(part),
            }
        }
        Self { help: next.help.or(self.help), ..self }
    }

    /// Adds what the user can do about it, which is displayed on a line of its own.
    pub fn with_help(self, help: impl Into<Self>) -> Self {
        Self { help: Some(Box::new(help.into())), ..self }
    }

    /// What the user can do about it, if anything.
    pub fn help(&self) -> Option<&Self> {
        self.help.as_deref()
    }

    /// Makes it display its settings in this way.
    pub fn with_wording(self, wording: Wording) -> Self {
        Self { wording, ..self }
    }

    /// Writes it with its remedy, and with the settings in this wording.
    pub fn worded(&self, wording: Wording) -> String {
        let write = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            &Part::Setting { ref name, ref value, value_is_from_data } => {
                wording.write(Setting { name, value: value.as_deref(), value_is_from_data })
            }
        };
        let text: String = self.parts.iter().map(write).collect();
        match self.help() {
            Some(help) => format!("{text}\n  help: {}", help.worded(wording)),
            None => text,
        }
    }
}

impl PartialEq for Message {
    /// The wording makes no difference.
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts && self.help == other.help
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(self.wording))
    }
}

impl std::error::Error for Message {}

impl From<String> for Message {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::default() } else { Self::of(Part::Text(text)) }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
