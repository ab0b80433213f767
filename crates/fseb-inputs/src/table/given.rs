//! The columns in which a table brings the predictions of a model that fseb did not train.

use fseb_table::Values;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// The probabilities of a row may sum to this far from 1, as when they were rounded.
const SUM_TOLERANCE: f64 = 0.02;
/// No prediction is larger than this.
const LARGEST: f64 = 1e100;

/// What those columns hold. They are the first features of the schema. It is part of the model format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Given {
    /// There is a probability for each class.
    Probabilities,
    /// There is a logit for each class.
    Logits,
    /// There is one predicted number.
    Number,
}

/// A row whose values are no prediction.
#[derive(Debug, Clone, PartialEq)]
pub struct Misprediction {
    /// Its index.
    pub row: usize,
    /// The index of the column at fault.
    pub column: usize,
    /// Its value, and what is wrong with that.
    pub value: String,
}

impl Given {
    /// Finds the columns among these names. Each comes with its index and its class, which for a number is empty.
    pub fn find<'a>(names: &[&'a str]) -> Option<(Self, Vec<(usize, &'a str)>)> {
        let under = |prefix: &str| -> Vec<_> {
            let class_of = |name: &'a str| {
                name.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix))
            };
            names.iter().enumerate().filter_map(|(column, name)| Some((column, class_of(name)?.1))).collect()
        };
        let of_classes = [(Self::Logits, under("logit_")), (Self::Probabilities, under("p_"))];
        let of_number = names.iter().position(|name| name.eq_ignore_ascii_case("prediction"));
        let of_number = of_number.map(|column| (Self::Number, vec![(column, "")]));
        of_classes.into_iter().find(|(_, columns)| !columns.is_empty()).or(of_number)
    }

    /// Reads the probabilities of the classes, or the one number, of each row. A row at fault gets a placeholder.
    pub fn read(self, columns: &[&Values], rows: usize) -> (Array2<f64>, Vec<Misprediction>) {
        let mut predictions = Array2::from_shape_fn((rows, columns.len()), |(row, column)| columns[column].number(row));
        let mut faults = Vec::new();
        for (row, mut values) in predictions.outer_iter_mut().enumerate() {
            if let Some((column, value)) = self.fault_in(&values.to_vec()) {
                faults.push(Misprediction { row, column, value });
                values.fill(if self == Self::Number { 0.0 } else { 1.0 });
            }
            if self == Self::Logits {
                let largest = values.fold(f64::MIN, |largest, &logit| largest.max(logit));
                values.mapv_inplace(|logit| (logit - largest).exp());
            }
            if self != Self::Number {
                values /= values.sum();
            }
        }
        (predictions, faults)
    }

    fn fault_in(self, values: &[f64]) -> Option<(usize, String)> {
        let range = if self == Self::Probabilities { 0.0..=1.0 + SUM_TOLERANCE } else { -LARGEST..=LARGEST };
        if let Some(column) = values.iter().position(|value| !range.contains(value)) {
            let value = values[column];
            return Some((
                column,
                if value.is_nan() { "none".into() } else { format!("{value}, which is out of range") },
            ));
        }
        let sum: f64 = values.iter().sum();
        let is_incomplete = self == Self::Probabilities && (sum - 1.0).abs() > SUM_TOLERANCE;
        is_incomplete.then(|| (0, format!("{}, in probabilities that sum to {sum:.3}", values[0])))
    }
}
