//! What the parsers of numbers and dates share: the readings of a cell under two conventions.

use std::borrow::Cow;

/// Replaces the full-width digits, letters and signs of East Asian text by those of ASCII.
pub(super) fn narrowed(text: &str) -> Cow<'_, str> {
    let is_wide = |character: char| ('！'..='～').contains(&character);
    if text.is_ascii() || !text.contains(is_wide) {
        return text.into();
    }
    let narrow = |wide: char| char::from((u32::from(wide) - u32::from('！')) as u8 + b'!');
    text.chars().map(|character| if is_wide(character) { narrow(character) } else { character }).collect()
}

/// A cell's value under each of two conventions, of which at least one reads it: decimal point or comma, and day or
/// month first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Same(f64),
    OnlyFirst(f64),
    OnlySecond(f64),
    Either(f64, f64),
}

impl Reading {
    pub(super) fn of(first: Option<f64>, second: Option<f64>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) if first == second => Some(Self::Same(first)),
            (Some(first), Some(second)) => Some(Self::Either(first, second)),
            (first, second) => first.map(Self::OnlyFirst).or(second.map(Self::OnlySecond)),
        }
    }

    pub(super) fn value(self, prefer_second: bool) -> f64 {
        match self {
            Self::Either(_, second) if prefer_second => second,
            Self::Same(value) | Self::OnlyFirst(value) | Self::OnlySecond(value) | Self::Either(value, _) => value,
        }
    }

    pub(super) fn any(self) -> f64 {
        self.value(false)
    }
}
