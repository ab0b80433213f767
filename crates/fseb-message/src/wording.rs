//! How a front end writes the settings that messages name.

/// A setting that a message names, perhaps with a value that it suggests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// Its name in snake case, such as `header_line`.
    pub name: &'a str,
    /// The value to give it, if the message suggests one.
    pub value: Option<&'a str>,
    /// Whether the value comes from the user's data, so that it may hold any character and needs quotes.
    pub value_is_from_data: bool,
}

/// The way in which a front end writes its settings: as flags, as keyword arguments, or as the fields of a form.
///
/// The default writes flags, as in `--header-line 0`.
#[derive(Debug, Clone, Copy)]
pub struct Wording(fn(Setting) -> String);

impl Wording {
    /// Writes each setting with this function.
    pub const fn new(write: fn(Setting) -> String) -> Self {
        Self(write)
    }

    /// Writes one setting.
    pub fn write(self, setting: Setting) -> String {
        (self.0)(setting)
    }
}

impl Default for Wording {
    fn default() -> Self {
        Self::new(|setting| {
            let flag = format!("--{}", setting.name.replace('_', "-"));
            match setting.value {
                None => flag,
                Some(value) if setting.value_is_from_data => format!("{flag} {value:?}"),
                Some(value) => format!("{flag} {value}"),
            }
        })
    }
}
