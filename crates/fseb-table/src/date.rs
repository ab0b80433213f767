//! Dates as days since 1970-01-01, and times of day as fractions of a day.

use jiff::civil::{Date, date};

use super::reading::{Reading, narrowed};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// No longer cell is a date or a time.
const MOST_BYTES: usize = 96;
const MILLISECONDS_A_DAY: f64 = 86_400_000.0;

/// The value with the day first, and with the month first. It is the time on the clock, whatever its zone.
pub(super) fn parse_date(cell: &str) -> Option<Reading> {
    if cell.len() > MOST_BYTES {
        return None;
    }
    let cell = &*narrowed(cell);
    if let Some(start) = start_of_period(cell) {
        return Some(start);
    }
    let (day, time) = match cell.find(':') {
        Some(colon) => {
            let day = cell[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
            (day.trim_end_matches(['T', ' ', ',']), parse_time(&cell[day.len()..])?)
        }
        None => (cell, 0.0),
    };
    let mut parts = day.split([' ', '-', '/', '.', ',']).filter(|part| !part.is_empty()).peekable();
    parts.next_if(|part| named(&WEEKDAYS, part).is_some());
    let month = |text| named(&MONTHS, text).or_else(|| small(text));
    let only = |days: Option<f64>| Reading::of(days, days);
    let reading = match parts.take(4).collect::<Vec<_>>()[..] {
        [year, middle, last] if year.len() == 4 && named(&MONTHS, year).is_none() => {
            only(days(year, month(middle), small(last)))
        }
        [first, middle, year] if named(&MONTHS, first).is_some() => only(days(year, month(first), small(middle))),
        // With dots, the day comes first everywhere.
        [first, middle, year] if named(&MONTHS, middle).is_some() || day.contains('.') => {
            only(days(year, month(middle), small(first))).or_else(|| only(days(year, small(first), small(middle))))
        }
        [first, middle, year] if !day.contains([' ', ',']) => {
            Reading::of(days(year, small(middle), small(first)), days(year, small(first), small(middle)))
        }
        [year, last] if year.len() == 4 && last.len() == 2 && day.contains(['-', '/']) => {
            only(days(year, small(last), Some(1)))
        }
        [first, year] if year.len() == 4 => only(days(year, named(&MONTHS, first), Some(1))),
        _ => None,
    };
    Some(match reading? {
        Reading::Same(days) => Reading::Same(days + time),
        Reading::OnlyFirst(days) => Reading::OnlyFirst(days + time),
        Reading::OnlySecond(days) => Reading::OnlySecond(days + time),
        Reading::Either(first, second) => Reading::Either(first + time, second + time),
    })
}

/// The first day of a quarter such as `2024Q1`, or of a week such as `2024-01-01/2024-01-07`, as pandas writes them.
fn start_of_period(cell: &str) -> Option<Reading> {
    match cell.as_bytes() {
        [_, _, _, _, b'Q', quarter @ b'1'..=b'4'] => {
            days(cell.get(..4)?, Some(3 * (quarter - b'1') as i8 + 1), Some(1)).map(Reading::Same)
        }
        bytes if bytes.len() == 21 && bytes[10] == b'/' => parse_date(&cell[11..]).and(parse_date(&cell[..10])),
        _ => None,
    }
}

/// `18:30`, `6:30:15 PM`, `18:30:15.25+02:00` or `18.30.15`.
pub(super) fn parse_time(cell: &str) -> Option<f64> {
    if cell.len() > MOST_BYTES {
        return None;
    }
    let cell = &*narrowed(cell);
    let (clock, rest) = cell.split_at(cell.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(cell.len()));
    let parts: Vec<_> = if clock.contains(':') { clock.split(':').collect() } else { clock.split('.').collect() };
    let (hour, minute, second) = match parts[..] {
        [hour, minute] if clock.contains(':') => (hour, minute, "00"),
        [hour, minute, second] => (hour, minute, second),
        _ => return None,
    };
    let (hour, minute, second) =
        (small(hour)?, small(minute).filter(|_| minute.len() == 2)?, second.parse::<f64>().ok()?);
    let rest = rest.trim().to_ascii_lowercase();
    let zone = rest.trim_start_matches("utc").trim_start_matches("gmt");
    let offset = zone.strip_prefix(['+', '-']).is_some_and(|zone| zone.chars().all(|c| matches!(c, '0'..='9' | ':')));
    let hour = match rest.as_str() {
        "am" | "a.m." if hour <= 12 => hour % 12,
        "pm" | "p.m." if hour <= 12 => hour % 12 + 12,
        _ if offset || matches!(zone, "" | "z") => hour,
        _ => return None,
    };
    (hour < 24 && minute < 60 && second < 61.0)
        .then(|| (f64::from(hour) * 3600.0 + f64::from(minute) * 60.0 + second) / 86_400.0)
}

/// The offset from UTC in minutes, if the time in this cell ends with one.
pub(super) fn utc_offset(cell: &str) -> Option<i16> {
    let time = &cell[cell.find(':')?..];
    let zone = time.trim_start_matches(|c: char| matches!(c, '0'..='9' | ':' | '.' | ' ')).to_ascii_lowercase();
    if matches!(zone.as_str(), "z" | "utc" | "gmt") {
        return Some(0);
    }
    let offset = zone.trim_start_matches("utc").trim_start_matches("gmt");
    let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
    let number = i16::try_from(digits.parse::<u16>().ok().filter(|_| digits.len() <= 4)?).ok()?;
    let minutes = if digits.len() <= 2 { 60 * number } else { number / 100 * 60 + number % 100 };
    Some(if offset.starts_with('-') { -minutes } else { minutes })
}

/// Writes an offset from UTC in minutes, as in `+09:00`.
pub fn show_utc_offset(minutes: i16) -> String {
    let sign = if minutes < 0 { '-' } else { '+' };
    format!("{sign}{:02}:{:02}", minutes.unsigned_abs() / 60, minutes.unsigned_abs() % 60)
}

/// Whether a cell has a day or a year and a word between them, as a date with a month in another language does.
pub(super) fn looks_like_date(cell: &str) -> bool {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let is_word = |part: &str| part.len() >= 3 && part.chars().all(char::is_alphabetic);
    let is_year = |part: &str| part.len() == 4 && part.parse().is_ok_and(|year: u16| (1800..2200).contains(&year));
    let parts = || cell.split([' ', '-', '/', '.', ',']).filter(|part| !part.is_empty());
    cell.len() <= MOST_BYTES
        && parts().any(is_year)
        && parts().any(|part| part.len() <= 2 && is_number(part))
        && (1..=2).contains(&parts().filter(|part| is_word(part)).count())
}

/// The ways in which programs write a date as a number. Their ranges are far apart for the dates of our time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DateNumber {
    /// A spreadsheet counts days from the end of 1899.
    Serial,
    /// The digits are those of the year, the month and the day.
    Packed,
    /// These count from 1970-01-01, as Unix does.
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

impl DateNumber {
    /// The one way in which numbers from `low` to `high` are dates.
    ///
    /// A Unix time may be negative or near 0, so the number that is furthest from 1970 shows the unit.
    pub(super) fn of_range(low: f64, high: f64) -> Option<Self> {
        let lie_within = |range: std::ops::Range<f64>| range.contains(&low) && range.contains(&high);
        let are_midnights = [low, high].iter().all(|end| end % MILLISECONDS_A_DAY == 0.0);
        match high.max(-low) {
            _ if lie_within(1e4..8e4) => Some(Self::Serial),
            _ if lie_within(1.9e7..2.2e7) => Some(Self::Packed),
            3e7..5e9 if !are_midnights => Some(Self::Seconds),
            3e7..5e12 => Some(Self::Milliseconds),
            3e13..5e15 => Some(Self::Microseconds),
            3e16..5e18 => Some(Self::Nanoseconds),
            _ => None,
        }
    }

    pub(super) fn is_packed(number: f64) -> bool {
        Self::of_range(number, number) == Some(Self::Packed) && Self::Packed.days(number).is_some()
    }

    pub(super) fn are_unix_times(low: f64, high: f64) -> bool {
        Self::of_range(low, high).is_some_and(|way| way.utc_offset().is_some())
    }

    /// Unix counts in UTC. The others have no zone.
    pub(super) fn utc_offset(self) -> Option<i16> {
        (!matches!(self, Self::Serial | Self::Packed)).then_some(0)
    }

    pub(super) fn days(self, number: f64) -> Option<f64> {
        let whole = number as i64;
        match self {
            Self::Serial => Some(number - 25_569.0),
            Self::Packed => {
                days(&(whole / 10_000).to_string(), Some((whole / 100 % 100) as i8), Some((whole % 100) as i8))
            }
            Self::Seconds => Some(number / 86_400.0),
            Self::Milliseconds => Some(number / MILLISECONDS_A_DAY),
            Self::Microseconds => Some(number / 1e3 / MILLISECONDS_A_DAY),
            Self::Nanoseconds => Some(number / 1e6 / MILLISECONDS_A_DAY),
        }
    }
}

/// The place, from 1, of the English name that `text` spells or shortens.
fn named(names: &[&str], text: &str) -> Option<i8> {
    let begins = |name: &&str| text.len() >= 3 && name.get(..text.len()).is_some_and(|s| s.eq_ignore_ascii_case(text));
    names.iter().position(begins).map(|index| index as i8 + 1)
}

/// A number of one or two digits, perhaps as in `3rd`.
fn small(text: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| text.strip_suffix(suffix)).unwrap_or(text);
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

fn days(year: &str, month: Option<i8>, day: Option<i8>) -> Option<f64> {
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        // As POSIX reads a year of two digits.
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        (4, year) => year,
        _ => return None,
    };
    Some(Date::new(year, month?, day?).ok()?.duration_since(date(1970, 1, 1)).as_hours() as f64 / 24.0)
}

impl super::Kind {
    /// A value of this kind as text: a date or time in ISO 8601, or the number.
    pub fn show(self, value: f64) -> String {
        let moment = jiff::SignedDuration::try_from_secs_f64((value * 86_400.0).round()).ok();
        match (self, moment.and_then(|since| date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since).ok())) {
            (Self::Date, Some(moment)) if value.fract() == 0.0 => moment.date().to_string(),
            (Self::Date, Some(moment)) => moment.to_string(),
            (Self::Time, Some(moment)) => moment.time().to_string(),
            _ => value.to_string(),
        }
    }
}
