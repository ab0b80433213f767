//! Tests of whether new data differs from a reference, and by enough to matter.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::check_scores;
use crate::exact_tests::fisher_p_value;
use crate::normal::normal_level;
use crate::selective::sorted_pairs;

/// Numbers are cut at the quantiles that divide them into this many parts.
const PARTS: usize = 20;
/// The quantiles are taken from about this many numbers at most.
const QUANTILE_SAMPLE: usize = 50_000;

/// Counts of the values of one column, to be compared with those of another sample.
///
/// ```
/// use fseb_metrics::{Event, Histogram};
///
/// let reference = Histogram::of_numbers(&Vec::from_iter((0..1000).map(f64::from)));
/// let mut new = reference.emptied();
/// (0..200).for_each(|_| new.add_number(f64::NAN));
/// let shift = reference.shift(&new, 0.01, 0.2).expect("the column has changed");
/// assert_eq!((shift.event, shift.before, shift.now), (Event::Missing, 0.0, 1.0));
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// The rising values at which numbers are cut. Categories have none.
    edges: Vec<f64>,
    /// For categories, the count of each. For numbers, the counts below the first edge, at it, between it and the
    /// second, and so on.
    counts: Vec<usize>,
    missing: usize,
}

/// Something that is true of some values of a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Event {
    /// The value is missing.
    Missing,
    /// It is the category of this index.
    Category(usize),
    /// It is below this number.
    Below(f64),
    /// It is at most this number.
    AtMost(f64),
}

/// The greatest change between two samples of a column.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Shift {
    /// What has become more or less frequent.
    pub event: Event,
    /// Its share in the reference. Only the share of missing values counts those among the whole.
    pub before: f64,
    /// Its share in the new sample.
    pub now: f64,
    /// Cohen's h of the two shares, from 0 to π. It is 0.2 between 50% and 60%, and also between 1% and 4%.
    pub size: f64,
}

impl Histogram {
    /// Counts these numbers between their own quantiles. NaN is a missing value.
    pub fn of_numbers(values: &[f64]) -> Self {
        let sample = values.iter().copied().step_by(values.len() / QUANTILE_SAMPLE + 1);
        let mut sorted: Vec<_> = sample.filter(|value| value.is_finite()).collect();
        sorted.sort_by(f64::total_cmp);
        let mut edges: Vec<_> =
            (1..PARTS).filter_map(|part| sorted.get(part * sorted.len() / PARTS).copied()).collect();
        edges.dedup();
        let mut histogram = Self { counts: vec![0; 2 * edges.len() + 1], edges, missing: 0 };
        values.iter().for_each(|&value| histogram.add_number(value));
        histogram
    }

    /// An empty histogram for this many categories.
    pub fn for_categories(categories: usize) -> Self {
        Self { edges: Vec::new(), counts: vec![0; categories], missing: 0 }
    }

    /// An empty histogram with the same bins, for counting a new sample.
    #[must_use]
    pub fn emptied(&self) -> Self {
        Self { edges: self.edges.clone(), counts: vec![0; self.counts.len()], missing: 0 }
    }

    /// Counts a number. NaN is a missing value.
    pub fn add_number(&mut self, value: f64) {
        let below = self.edges.partition_point(|&edge| edge < value);
        let bin = 2 * below + usize::from(self.edges.get(below) == Some(&value));
        self.add_category((!value.is_nan()).then_some(bin));
    }

    /// Counts a category, or a missing value. An index past the last category counts as the last.
    pub fn add_category(&mut self, category: Option<usize>) {
        let last = self.counts.len().saturating_sub(1);
        match category.and_then(|category| self.counts.get_mut(category.min(last))) {
            Some(count) => *count += 1,
            None => self.missing += 1,
        }
    }

    /// The count of each category.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The least edge that this share of the numbers does not exceed, or else the last edge.
    pub fn quantile(&self, level: f64) -> Option<f64> {
        let wanted = level * self.present() as f64;
        let is_enough = |&edge: &usize| self.counts.iter().take(2 * edge + 2).sum::<usize>() as f64 >= wanted;
        (0..self.edges.len()).find(is_enough).map(|edge| self.edges[edge]).or(self.edges.last().copied())
    }

    /// The greatest change from this histogram to `new` that is beyond chance and at least of `least_size`.
    ///
    /// Each [`Event`] gets Fisher's exact test, with Bonferroni's correction. If both samples are independent draws from
    /// one source, a shift is found with a probability of at most `false_alarms`.
    pub fn shift(&self, new: &Self, false_alarms: f64, least_size: f64) -> Option<Shift> {
        let events = self.events();
        let level = false_alarms / events.len() as f64;
        let test = |((event, before), (_, now)): ((Event, [usize; 2]), (Event, [usize; 2]))| {
            let [share_before, share_now] = [before, now].map(|[events, trials]| events as f64 / trials as f64);
            // The size is NaN if a sample has no values.
            let size = 2.0 * (share_before.sqrt().asin() - share_now.sqrt().asin()).abs();
            let is_shift = size >= least_size && fisher_p_value(before, now) <= level;
            is_shift.then_some(Shift { event, before: share_before, now: share_now, size })
        };
        events.into_iter().zip(new.events()).filter_map(test).max_by(|a, b| a.size.total_cmp(&b.size))
    }

    fn present(&self) -> usize {
        self.counts.iter().sum()
    }

    /// Each event, with how often it happened and how often it could have.
    fn events(&self) -> Vec<(Event, [usize; 2])> {
        let present = self.present();
        let mut events = vec![(Event::Missing, [self.missing, self.missing + present])];
        if self.edges.is_empty() {
            let categories = self.counts.iter().enumerate();
            events.extend(categories.map(|(category, &count)| (Event::Category(category), [count, present])));
        }
        let mut so_far = 0;
        for (&edge, &[below, at]) in self.edges.iter().zip(self.counts.as_chunks().0) {
            events.push((Event::Below(edge), [so_far + below, present]));
            so_far += below + at;
            events.push((Event::AtMost(edge), [so_far, present]));
        }
        events
    }
}

/// Savage's rank test of whether new scores are higher than those of a reference.
///
/// It weighs the highest ranks most, so it finds a minority of unusual inputs sooner than a test of the median would.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Rise {
    /// The difference between the samples in the mean of `−ln` of the share of all scores that are as high. It is about
    /// 0.2 if a tenth of the new scores are among the highest twentieth of the reference, and the others are as before.
    pub size: f64,
    /// The chance of so great a rise between two samples of one source, by the normal approximation.
    pub p_value: f64,
}

impl Rise {
    /// Compares two samples of finite scores.
    pub fn between(reference: &[f64], new: &[f64]) -> Result<Self, Error> {
        check_scores(reference, "reference rows", "score")?;
        check_scores(new, "new rows", "score")?;
        let scores = [reference, new].concat();
        let is_new: Vec<_> = (0..scores.len()).map(|row| row >= reference.len()).collect();

        // The weight of a rank is the expected value of an exponential variable of that rank. Their mean is 1.
        let mut remaining = scores.len() as f64;
        let mut weight = 0.0;
        let mut excess_of_new = 0.0;
        let mut squares = 0.0;
        for tied in sorted_pairs(&scores, &is_new).chunk_by(|a, b| a.0 == b.0) {
            let mut sum = 0.0;
            for _ in tied {
                weight += remaining.recip();
                remaining -= 1.0;
                sum += weight;
            }
            let excess = sum / tied.len() as f64 - 1.0;
            excess_of_new += excess * tied.iter().filter(|row| row.1).count() as f64;
            squares += excess * excess * tied.len() as f64;
        }
        let inverse_sizes = (reference.len() as f64).recip() + (new.len() as f64).recip();
        let size = excess_of_new * inverse_sizes;
        let standard_error = (squares / (scores.len() - 1) as f64 * inverse_sizes).sqrt();
        Ok(Self { size, p_value: normal_level(-size / standard_error.max(1e-6)) })
    }
}
