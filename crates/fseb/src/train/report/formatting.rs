//! How the report writes numbers and tables.

use fseb_report::Table;

pub(super) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Writes a number to four significant digits.
pub(super) fn number(value: f64) -> String {
    let magnitude = value.abs().log10().floor();
    if (-4.0..9.0).contains(&magnitude) {
        let decimals = (3.0 - magnitude).max(0.0) as usize;
        format!("{value:.decimals$}")
    } else if magnitude.is_finite() {
        format!("{value:.3e}")
    } else {
        value.to_string()
    }
}

pub(super) fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Table {
    Table { header: header.map(String::from).into(), rows: rows.into_iter().map(Vec::from).collect() }
}
