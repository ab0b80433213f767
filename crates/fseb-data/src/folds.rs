use std::collections::BTreeMap;

use rand::seq::SliceRandom;

use crate::{Error, Seed};

/// The fold of each row, of `count` folds that are alike in size and in their share of each stratum, such as a class.
///
/// Rows of one unit, such as a patient or the copies of a row, stay together. With fewer units than folds, the last
/// folds are empty.
pub fn folds(units: &[usize], strata: &[usize], count: usize, seed: Seed) -> Result<Vec<usize>, Error> {
    if units.len() != strata.len() {
        return Err(Error::Lengths { inputs: units.len(), targets: strata.len() });
    }
    let mut totals = BTreeMap::<usize, f64>::new();
    strata.iter().for_each(|&stratum| *totals.entry(stratum).or_default() += 1.0);
    let mut rows = Vec::from_iter(0..units.len());
    rows.sort_by_key(|&row| units[row]);
    let mut groups: Vec<_> = rows.chunk_by(|&a, &b| units[a] == units[b]).collect();
    groups.shuffle(&mut seed.stream("folds"));
    // Large units go first, so that small ones can even out what they leave.
    groups.sort_by_key(|group| usize::MAX - group.len());

    // Each fold's share of each stratum, and its rows.
    let (mut filled, mut assigned) = (vec![(BTreeMap::<usize, f64>::new(), 0); count], vec![0; units.len()]);
    for group in groups {
        let crowding = |fold: usize| {
            let (shares, size) = &filled[fold];
            (group.iter().filter_map(|&row| shares.get(&strata[row])).fold(0.0, |sum, share| sum + share), *size)
        };
        let emptiest = (0..count).map(|fold| (crowding(fold), fold)).reduce(|a, b| if b.0 < a.0 { b } else { a });
        let (_, fold) = emptiest.ok_or(Error::Empty)?;
        for &row in group {
            *filled[fold].0.entry(strata[row]).or_default() += totals[&strata[row]].recip();
            assigned[row] = fold;
        }
        filled[fold].1 += group.len();
    }
    Ok(assigned)
}
