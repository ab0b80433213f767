//! Reading the true answers from the target column of a table.

use std::collections::HashMap;

use fseb_data::table::{Values, category_key};

/// Only this many unknown classes are remembered, since a wrong column may have a new one in every row.
const MOST_UNKNOWN: usize = 1000;

/// Returns the values of a target column, or for names their indices among `classes`.
///
/// A row without a target gets NaN. So does a row whose name is not a class, and that name is added to `unknown`.
pub(crate) fn truths_of(values: &Values, classes: &[String], unknown: &mut Vec<String>) -> Vec<f64> {
    let (names, codes) = match values {
        Values::Numbers(numbers) => return numbers.clone(),
        Values::Names { names, codes } => (names, codes),
    };
    let class_of_key: HashMap<_, u32> = classes.iter().map(|class| category_key(class)).zip(0..).collect();
    let mut truth_of_code = Vec::with_capacity(names.len());
    for name in names {
        let class = class_of_key.get(&category_key(name)).copied();
        if class.is_none() && unknown.len() < MOST_UNKNOWN && !unknown.contains(name) {
            unknown.push(name.clone());
        }
        truth_of_code.push(class.map_or(f64::NAN, f64::from));
    }
    codes.iter().map(|code| code.map_or(f64::NAN, |code| truth_of_code[code as usize])).collect()
}
