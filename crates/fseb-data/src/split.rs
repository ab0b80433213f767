use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use crate::{Dataset, Error, Rows, Seed, Source};

impl<X: Rows, Y: Rows> Dataset<X, Y> {
    /// Holds out a random `share` of the rows, and returns the rest and then those. Both keep their order.
    pub fn split(&self, share: f64, seed: Seed) -> Result<(Self, Self), Error> {
        self.split_within([(0..self.examples()).collect()], share, seed)
    }

    fn split_within(
        &self,
        strata: impl IntoIterator<Item = Vec<usize>>,
        share: f64,
        seed: Seed,
    ) -> Result<(Self, Self), Error> {
        let mut stream = seed.stream("split");
        let (mut kept, mut held) = (Vec::new(), Vec::new());
        for mut rows in strata {
            rows.shuffle(&mut stream);
            // Rounding the running total keeps many small strata from drifting off the share.
            let due = ((kept.len() + held.len() + rows.len()) as f64 * share).round() as usize;
            let (out, rest) = rows.split_at(due.saturating_sub(held.len()).min(rows.len() - 1));
            held.extend(out);
            kept.extend(rest);
        }
        if held.is_empty() || share >= 1.0 {
            return Err(Error::Split { share, rows: self.examples() });
        }
        kept.sort_unstable();
        held.sort_unstable();
        Ok((self.select(&kept)?, self.select(&held)?))
    }
}

impl<X: Rows> Dataset<X> {
    /// As [`split`](Self::split), with that share of each class. Every class keeps at least one row.
    pub fn split_stratified(&self, share: f64, seed: Seed) -> Result<(Self, Self), Error> {
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        for (row, &label) in self.targets().iter().enumerate() {
            classes.entry(label).or_default().push(row);
        }
        self.split_within(classes.into_values(), share, seed)
    }

    /// The rows whose label passes `keep`. Labels are not renumbered.
    pub fn filter_classes(&self, keep: impl Fn(usize) -> bool) -> Result<Self, Error> {
        self.select(&(0..self.examples()).filter(|&row| keep(self.targets()[row])).collect::<Vec<_>>())
    }
}
