//! How messages name the settings that they are about.

/// A setting that a message names, perhaps with a value that it suggests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// Its name in snake case, such as `header_line`.
    pub name: &'static str,
    /// The value to give it, if the message suggests one.
    pub value: Option<&'a str>,
    /// Whether the value comes from the user's data, so that it may hold any character and needs quotes.
    pub value_is_from_data: bool,
}

/// The way in which a front end writes its settings: as flags, as keyword arguments, or as the fields of a form.
///
/// Errors, warnings and notes name every setting through this, so that their advice fits the program that shows them.
/// The default writes flags, as in `--header-line 0`.
///
/// ```
/// use fseb_table::Wording;
///
/// let keywords = Wording::new(|setting| match setting.value {
///     Some(value) => format!("{}={value:?}", setting.name),
///     None => format!("`{}`", setting.name),
/// });
/// assert_eq!(keywords.with_value("date_order", "day-first"), r#"date_order="day-first""#);
/// assert_eq!(Wording::default().with_value("date_order", "day-first"), "--date-order day-first");
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Wording(fn(Setting) -> String);

impl Wording {
    /// Writes each setting with this function.
    pub const fn new(write: fn(Setting) -> String) -> Self {
        Self(write)
    }

    /// Writes a setting alone.
    pub fn name(self, name: &'static str) -> String {
        (self.0)(Setting { name, value: None, value_is_from_data: false })
    }

    /// Writes a setting with a value that is a plain word or a number.
    pub fn with_value(self, name: &'static str, value: &str) -> String {
        (self.0)(Setting { name, value: Some(value), value_is_from_data: false })
    }

    /// Writes a setting with a value from the user's data, such as the name of a column.
    pub fn with_data(self, name: &'static str, value: &str) -> String {
        (self.0)(Setting { name, value: Some(value), value_is_from_data: true })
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
