//! Numbers as people write them: `1,234.5`, `1.234,5`, `1 234`, `$12`, `(12)`, `12%`.

use super::cell::Reading;

const CURRENCIES: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '¢'];
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS: [char; 3] = ['-', '−', '–'];

/// The value with a decimal point first, and with a decimal comma second. It may be infinite, but is never NaN.
pub(super) fn parse_number(cell: &str) -> Option<Reading> {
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
