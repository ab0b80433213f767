//! Reading the true answers from the target column of a table.

use fseb_data::table::{CategoryIndex, Values};

/// Only this many unknown classes are remembered, since a wrong column may have a new one in every row.
const MOST_UNKNOWN: usize = 1000;

/// Returns the values of a target column, or for names their indices among `classes`.
///
/// A row without a target gets NaN. A row whose name is not a class gets the index after the last, and that name is added
/// to `unknown`.
pub(crate) fn truths_of(values: &Values, classes: &[String], unknown: &mut Vec<String>) -> Vec<f64> {
    let (names, codes) = match values {
        Values::Numbers(numbers) => return numbers.clone(),
        Values::Names { names, codes } => (names, codes),
    };
    let index = CategoryIndex::new(classes);
    let mut truth_of_code = Vec::with_capacity(names.len());
    for name in names {
        let class = index.find(name);
        if class.is_none() && unknown.len() < MOST_UNKNOWN && !unknown.contains(name) {
            unknown.push(name.clone());
        }
        truth_of_code.push(class.unwrap_or(classes.len()) as f64);
    }
    codes.iter().map(|code| code.map_or(f64::NAN, |code| truth_of_code[code as usize])).collect()
}
