//! A message as one string, which is how a model keeps its notes.
//!
//! A setting is written as `⟦name⟧`, `⟦name=word⟧` or `⟦name="data"⟧`, where the data is a string of JSON. A `⟦` of the text is
//! doubled. A remedy is not saved, since only errors have one.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::message::{Message, Part};

const OPENING: &str = "⟦";
const CLOSING: char = '⟧';

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let write = |part: &Part| match part {
            Part::Text(text) => text.replace(OPENING, &OPENING.repeat(2)),
            Part::Setting { name, value: None, .. } => format!("{OPENING}{name}{CLOSING}"),
            Part::Setting { name, value: Some(word), value_is_from_data: false } => {
                format!("{OPENING}{name}={word}{CLOSING}")
            }
            Part::Setting { name, value: Some(data), .. } => {
                format!("{OPENING}{name}={}{CLOSING}", serde_json::Value::from(data.as_str()))
            }
        };
        serializer.serialize_str(&self.parts.iter().map(write).collect::<String>())
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = String::deserialize(deserializer)?;
        let mut message = Self::default();
        let mut rest = saved.as_str();
        while let Some((text, after)) = rest.split_once(OPENING) {
            let next;
            (next, rest) = match setting_at(after) {
                Some(setting_and_rest) => setting_and_rest,
                None => (OPENING.into(), after.strip_prefix(OPENING).unwrap_or(after)),
            };
            message = message.and(text).and(next);
        }
        Ok(message.and(rest))
    }
}

/// Reads the setting that follows an opening bracket, and returns it with the text after its closing one.
fn setting_at(text: &str) -> Option<(Message, &str)> {
    let name_end = text.find(|character: char| !character.is_ascii_lowercase() && character != '_')?;
    let (name, rest) = text.split_at(name_end);
    let (setting, rest) = match rest.strip_prefix('=') {
        None => (Message::setting(name), rest),
        Some(quoted) if quoted.starts_with('"') => {
            let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
            let data = strings.next()?.ok()?;
            (Message::setting_with_data(name, &data), &quoted[strings.byte_offset()..])
        }
        Some(plain) => {
            let (word, rest) = plain.split_at(plain.find(CLOSING)?);
            (Message::setting_with_value(name, word), rest)
        }
    };
    Some((setting, rest.strip_prefix(CLOSING)?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn part() -> impl Strategy<Value = Message> {
        let hostile = || "[⟦⟧=\"\\\\a-c ]{0,8}";
        prop_oneof![
            hostile().prop_map(Message::from),
            Just(Message::setting("header_line")),
            Just(Message::setting_with_value("missing", "-9.5")),
            hostile().prop_map(|data| Message::setting_with_data("text", &data)),
        ]
    }

    proptest! {
        #[test]
        fn a_saved_message_is_read_back_and_no_text_becomes_a_setting(parts in prop::collection::vec(part(), 0..6)) {
            let message = parts.into_iter().fold(Message::default(), Message::and);
            let saved = serde_json::to_string(&message).unwrap();
            prop_assert_eq!(serde_json::from_str::<Message>(&saved).unwrap(), message);
        }
    }
}
