//! Lengths of time, as pandas, Polars, Python and ISO 8601 write them.

pub(super) const SECONDS_A_DAY: f64 = 86_400.0;

/// The seconds in `2 days 03:00:00`, `1 day, 0:10:00`, `3 days`, `25:10:00` or `P1DT10M`.
pub(super) fn parse_duration(cell: &str) -> Option<f64> {
    if let Some(period) = cell.strip_prefix("-P") {
        return Some(-iso_period(period)?);
    }
    if let Some(period) = cell.strip_prefix('P') {
        return iso_period(period);
    }
    let Some((days, rest)) = cell.split_once(" day") else {
        return match cell.strip_prefix('-') {
            Some(unsigned) => Some(-clock(unsigned)?),
            None => clock(cell),
        };
    };
    // A sign belongs to the days alone, so "-1 days +23:00:00" is an hour less than nothing.
    let time = rest.strip_prefix('s').unwrap_or(rest).trim_start_matches([',', ' ', '+']);
    let seconds = if time.is_empty() { 0.0 } else { clock(time)? };
    Some(days.parse::<i32>().ok().map(f64::from)? * SECONDS_A_DAY + seconds)
}

/// The seconds in hours, minutes and seconds that colons separate.
fn clock(text: &str) -> Option<f64> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let hours = hours.parse::<u32>().ok()?;
    let minutes = minutes.parse::<u8>().ok().filter(|&count| count < 60 && minutes.len() == 2)?;
    let seconds = seconds.parse::<f64>().ok().filter(|seconds| (0.0..60.0).contains(seconds))?;
    Some(3600.0 * f64::from(hours) + 60.0 * f64::from(minutes) + seconds)
}

/// The seconds in what follows the `P`. Years and months have no fixed length, and are not read.
fn iso_period(text: &str) -> Option<f64> {
    let (days, time) = text.split_once('T').unwrap_or((text, ""));
    let of_days = amounts(days, &[('D', SECONDS_A_DAY)])?;
    let of_time = amounts(time, &[('H', 3600.0), ('M', 60.0), ('S', 1.0)])?;
    (!days.is_empty() || !time.is_empty()).then_some(of_days + of_time)
}

/// Adds up amounts that are each followed by the letter of their unit, in the order of `units`.
fn amounts(mut text: &str, units: &[(char, f64)]) -> Option<f64> {
    let mut seconds = 0.0;
    for &(letter, seconds_of_unit) in units {
        if let Some((amount, rest)) = text.split_once(letter) {
            seconds += amount.parse::<f64>().ok().filter(|amount| amount.is_finite())? * seconds_of_unit;
            text = rest;
        }
    }
    text.is_empty().then_some(seconds)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_spelling_of_a_duration_gives_its_seconds(total in -3_000_000..3_000_000_i32) {
            let days = total.div_euclid(86_400);
            let rest = total.rem_euclid(86_400);
            let [hours, minutes, seconds] = [rest / 3600, rest / 60 % 60, rest % 60];
            let sign = if total < 0 { "-" } else { "" };
            let size = total.abs();
            for cell in [
                format!("{days} days +{hours:02}:{minutes:02}:{seconds:02}"),
                format!("{days} day, {hours}:{minutes:02}:{seconds:02}"),
                format!("P{days}DT{hours}H{minutes}M{seconds}S"),
                format!("{sign}PT{size}S"),
                format!("{sign}{}:{:02}:{:02}", size / 3600, size / 60 % 60, size % 60),
            ] {
                prop_assert_eq!(parse_duration(&cell), Some(f64::from(total)), "{}", cell);
            }
        }
    }

    #[test]
    fn words_and_codes_are_no_durations() {
        for cell in ["P", "PT", "P1", "P3M", "PTSD", "PAID", "2 days ago", "5 daylight", "1:2:3", "10m"] {
            assert_eq!(parse_duration(cell), None, "{cell}");
        }
    }
}
