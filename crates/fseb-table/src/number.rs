//! Numbers as people write them: `1,234.5`, `1.234,5`, `1 234`, `$12`, `(12)`, `12%`.

use super::reading::{Reading, narrowed};

/// No longer cell is a number.
const MOST_BYTES: usize = 400;
const CURRENCIES: [char; 11] = ['$', '€', '£', '¥', '￥', '₹', '₩', '₽', '₺', '₪', '¢'];
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
const MINUS: [char; 3] = ['-', '−', '–'];

/// The value with a decimal point first, and with a decimal comma second. It may be infinite, but is never NaN.
pub(super) fn parse_number(cell: &str) -> Option<Reading> {
    if let Some(reading) = plain_decimal(cell) {
        return Some(reading);
    }
    if cell.len() > MOST_BYTES {
        return None;
    }
    let cell = &*narrowed(cell);
    if let Ok(value) = cell.parse::<f64>() {
        match cell.split_once('.') {
            _ if value.is_nan() => return None,
            None => return Some(Reading::Same(value)),
            Some((_, fraction)) if fraction.len() != 3 => return Some(Reading::OnlyFirst(value)),
            Some(_) => {}
        }
    }
    let decoration = |c: char| c.is_whitespace() || CURRENCIES.contains(&c);
    let mut text = cell.trim_matches(decoration);
    let unsigned = (text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')))
        .or_else(|| text.strip_prefix(MINUS))
        .or_else(|| text.strip_suffix('-'));
    text = unsigned.unwrap_or_else(|| text.strip_prefix('+').unwrap_or(text)).trim_matches(decoration);
    let (text, divisor) = text.strip_suffix('%').map_or((text, 1.0), |rest| (rest.trim_end(), 100.0));
    let sign = if unsigned.is_some() { -1.0 } else { 1.0 };
    let [point, comma] = [['.', ','], [',', '.']].map(|marks| Some(sign * digits(text, marks)? / divisor));
    Reading::of(point, comma)
}

/// Reads a short number such as `-12.345` in one pass. Most cells of a large file are like that.
fn plain_decimal(cell: &str) -> Option<Reading> {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell).as_bytes();
    if unsigned.len() >= POWERS_OF_TEN.len() || !unsigned.first()?.is_ascii_digit() {
        return None;
    }
    let mut digits = 0_i64;
    let mut point = None;
    for (place, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(place),
            _ => return None,
        }
    }
    let without_point = (digits as f64).copysign(if unsigned.len() < cell.len() { -1.0 } else { 1.0 });
    let Some(point) = point else { return Some(Reading::Same(without_point)) };
    let decimals = unsigned.len() - point - 1;
    // Both numbers are exact, so their quotient is the nearest float to the decimal.
    let value = without_point / POWERS_OF_TEN[decimals];
    let may_separate_thousands = decimals == 3 && point <= 3 && unsigned[0] != b'0';
    Reading::of(Some(value), may_separate_thousands.then_some(without_point))
}

fn digits(text: &str, [decimal, thousands]: [char; 2]) -> Option<f64> {
    let (whole, fraction) = text.split_at(text.find([decimal, 'e', 'E']).unwrap_or(text.len()));
    let mut plain = String::with_capacity(text.len());
    let mut groups = whole.split(|c| c == thousands || GROUPING.contains(&c)).enumerate().peekable();
    while let Some((index, group)) = groups.next() {
        let fits = match (index, groups.peek()) {
            (0, None) => true,
            (0, Some(_)) => (1..=3).contains(&group.len()) && !group.starts_with('0'),
            (_, None) => group.len() == 3,
            // India groups all but the last three digits in twos.
            (_, Some(_)) => group.len() == 3 || group.len() == 2 && thousands == ',',
        };
        if !fits || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        plain += group;
    }
    if fraction.contains(thousands) {
        return None;
    }
    plain.extend(fraction.chars().map(|c| if c == decimal { '.' } else { c }));
    plain.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_decimal_is_read_as_it_is_with_a_currency_sign() {
        for digits in (0..200_000_u64).map(|count| count * count * 7919 % 10_u64.pow(count as u32 % 14 + 1)) {
            let digits = format!("{digits:04}");
            let (whole, fraction) = digits.split_at(digits.len() - digits.len() % 4);
            let cell = format!("-{whole}.{fraction}5");
            assert_eq!(plain_decimal(&cell).map(Reading::any), cell.parse().ok().filter(|_| cell.len() <= 16));
        }
        for cell in ["1.234", "0.234", "1234.567", "12.34", "007", "-999.000"] {
            assert_eq!(plain_decimal(cell), parse_number(&format!("{cell} €")), "{cell}");
        }
    }
}
