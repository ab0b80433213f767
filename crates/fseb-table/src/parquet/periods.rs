//! The periods of pandas, which are stored as their number since 1970.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

pub(super) const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
/// The days of the week, from that of 1970-01-01 on.
const WEEKDAYS: [&str; 7] = ["THU", "FRI", "SAT", "SUN", "MON", "TUE", "WED"];

#[derive(Debug, Clone, Copy)]
pub(super) enum Period {
    Year,
    Quarter,
    Month,
    /// Week 1 ends on this day since 1970-01-01.
    Week(i64),
    Day,
    /// A period of this many nanoseconds.
    Short(i64),
}

impl Period {
    /// Reads a frequency such as `M`, `Q-DEC` or `15min`. A multiple does not change how periods are numbered.
    pub(super) fn of(frequency: &str) -> Option<Self> {
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, anchor) = frequency.split_once('-').unwrap_or((frequency, "SUN"));
        Some(match unit {
            "Y" | "A" => Self::Year,
            "Q" => Self::Quarter,
            "M" => Self::Month,
            "W" => Self::Week(WEEKDAYS.iter().position(|&day| day == anchor)? as i64),
            "D" => Self::Day,
            "h" | "H" => Self::Short(3_600_000_000_000),
            "min" | "T" => Self::Short(60_000_000_000),
            "s" | "S" => Self::Short(1_000_000_000),
            "ms" | "L" => Self::Short(1_000_000),
            "us" | "U" => Self::Short(1000),
            "ns" | "N" => Self::Short(1),
            _ => return None,
        })
    }

    /// Writes the period of this number as pandas does in a CSV file. There is none outside the calendar.
    pub(super) fn text(self, number: i64) -> Option<String> {
        let after = |duration| EPOCH.checked_add(duration).ok();
        let day = |days: i64| Some(after(SignedDuration::from_secs(days.checked_mul(86_400)?))?.date());
        Some(match self {
            Self::Year => number.checked_add(1970)?.to_string(),
            Self::Quarter => format!("{}Q{}", 1970 + number.div_euclid(4), 1 + number.rem_euclid(4)),
            Self::Month => format!("{}-{:02}", 1970 + number.div_euclid(12), 1 + number.rem_euclid(12)),
            Self::Week(first_end) => {
                // pandas numbers the weeks that end from Thursday to Saturday one lower than the others.
                let weeks = number.checked_sub(i64::from(first_end >= 3))?;
                let end = weeks.checked_mul(7)?.checked_add(first_end)?;
                format!("{}/{}", day(end.checked_sub(6)?)?, day(end)?)
            }
            Self::Day => day(number)?.to_string(),
            Self::Short(nanoseconds) => {
                after(SignedDuration::from_nanos(number.checked_mul(nanoseconds)?))?.to_string()
            }
        })
    }
}
