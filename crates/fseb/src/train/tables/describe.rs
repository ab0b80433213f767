//! What training rows say of each column.

use fseb_data::table::{Kind, Values, category_key};

use super::Input;
use crate::error::counted;
use crate::tables::schema::{Coding, Feature, SavedLevels, Scale};
use crate::train::session::Session;

/// The most categories of a column that get an input of their own.
const COMMON: usize = 256;
/// Quantiles are taken from about so many rows.
const SAMPLE: usize = 50_000;
const YEAR: f64 = 365.2425;

impl Input {
    /// Describes the column from these rows, and says what it found.
    pub(super) fn feature(&self, session: &Session, rows: &[usize], bins: usize) -> Feature {
        let (name, (coding, present, what)) = (
            &self.name,
            match &self.values {
                Values::Numbers(numbers) => self.numbers(session, rows.iter().map(|&row| numbers[row]).collect(), bins),
                Values::Names { names, codes } => categories(names, rows.iter().filter_map(|&row| codes[row])),
            },
        );
        let missing = if present < rows.len() { format!(", {} missing", rows.len() - present) } else { String::new() };
        session.note(format!("{name}: {what}{missing}"));
        Feature { name: name.clone(), kind: self.kind, notation: self.notation, gaps: present < rows.len(), coding }
    }

    fn numbers(&self, session: &Session, mut values: Vec<f64>, bins: usize) -> (Coding, usize, String) {
        let boundless = values.iter().filter(|value| value.abs() > 1e100).count();
        if boundless > 0 {
            session.warn(format!(
                "{} has {} of infinite size, which the networks see as merely very large",
                self.name,
                counted(boundless, "value")
            ));
        }
        values.retain(|value| value.abs() <= 1e100);
        let (present, all) = (values.len() + boundless, ndarray::aview1(&values));
        let range = [f64::min, f64::max].map(|extreme| values.iter().copied().reduce(extreme).unwrap_or_default());
        let std = if range[0] < range[1] { all.std(0.0).max(1e-150) } else { 1.0 };
        let mut scale = Scale { mean: all.mean().unwrap_or_default(), std, range, edges: Vec::new() };

        let mut sample: Vec<_> = values.iter().copied().step_by(values.len() / SAMPLE + 1).collect();
        sample.sort_by(f64::total_cmp);
        let quantiles = (0..=bins).filter_map(|bin| sample.get(bin * sample.len().saturating_sub(1) / bins));
        scale.edges = quantiles.map(|&value| scale.standardise(value)).collect();
        scale.edges.dedup();
        if !self.is_moment {
            super::checks::warn_of_marks(session, &self.name, &sample);
            let are_years = range[0] > 1900.0 && range[1] < 2100.0 && sample.iter().all(|value| value.fract() == 0.0);
            let hint = if are_years { " (if they are years, --date lets later ones pass)" } else { "" };
            return (Coding::Measure(scale), present, format!("numbers from {} to {}{hint}", range[0], range[1]));
        }

        // A cycle that training has not gone all the way round would be met, later, at a phase that it never saw.
        let (span, mut cycles, mut names) = (range[1] - range[0], Vec::new(), vec!["their order"]);
        let (is_date, has_hours) = (self.kind == Kind::Date, sample.iter().any(|days| days.fract() != 0.0));
        for (period, harmonics, holds, name) in [
            (YEAR, 2, is_date && span > 0.95 * YEAR, "the time of year"),
            (7.0, 3, is_date && span >= 14.0, "the weekday"),
            (1.0, 4, is_date && has_hours && span >= 2.0 || self.kind == Kind::Time, "the time of day"),
        ] {
            cycles.extend((1..=harmonics).filter(|_| holds).map(|harmonic| period / f64::from(harmonic)));
            names.extend(holds.then_some(name));
        }
        let what =
            format!("{}, used for {}", if self.kind == Kind::Time { "times" } else { "dates" }, names.join(", "));
        (Coding::Moment { scale, cycles }, present, what)
    }
}

fn categories(names: &[String], codes: impl Iterator<Item = u32>) -> (Coding, usize, String) {
    let mut counts: Vec<(usize, String)> = names.iter().map(|name| (0, category_key(name))).collect();
    codes.for_each(|code| counts[code as usize].0 += 1);
    counts.retain(|level| level.0 > 0);
    counts.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    let (present, once) =
        (counts.iter().map(|level| level.0).sum(), counts.iter().filter(|level| level.0 == 1).count());
    let common = counts.iter().take(COMMON).filter(|level| level.0 > 2).count();
    // The share of categories that were seen once estimates how often an ordinary row brings a new one.
    let closed = once <= 1 || 100 * once <= present;
    let mut what = format!("{} categor{}", counts.len(), if counts.len() == 1 { "y" } else { "ies" });
    if common + 1 < counts.len() {
        what += &format!(", of which the {} rarest count as one", counts.len() - common);
    }
    if !closed {
        what += "; new ones are usual, so they are no reason to abstain";
    }
    let levels = SavedLevels { keys: counts.into_iter().map(|level| level.1).collect(), common, closed };
    (Coding::Category(levels.into()), present, what)
}
