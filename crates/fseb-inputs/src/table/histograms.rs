//! The distribution of each column, which monitoring compares and explanations draw usual values from.

use fseb_decide::{Comparison, MonitoredColumn};
use fseb_message::{number, percent};
use fseb_metrics::{Event, Histogram, Shift};
use fseb_table::Values;

use super::schema::{Categories, Coding, Schema};
use super::text::text_in;

/// Categories beyond this many share bins with the first ones, in turn.
pub const CATEGORY_BINS: usize = 128;

impl Categories {
    /// The last bin is for categories that training never had.
    fn bins(&self) -> usize {
        self.list.keys.len().min(CATEGORY_BINS) + 1
    }

    fn bin_of(&self, cell: f32) -> Option<usize> {
        let key = (!cell.is_nan()).then_some(cell as usize)?;
        Some(if key < self.list.keys.len() { key % CATEGORY_BINS } else { self.bins() - 1 })
    }
}

impl Schema {
    /// Describes the [compact](Self::compact) rows of training, and their columns of text.
    pub fn histograms(&self, cells: ndarray::ArrayView2<f32>, texts: &[&Values]) -> Vec<Histogram> {
        let mut histograms = Vec::new();
        for (feature, column) in self.features.iter().zip(cells.columns()) {
            histograms.push(match &feature.coding {
                Coding::Number(_) => Histogram::of_numbers(&column.mapv(f64::from).to_vec()),
                Coding::Date { .. } => {
                    // The second bin is for dates long before these.
                    let mut histogram = Histogram::for_categories(2);
                    column.iter().for_each(|cell| histogram.add_category((!cell.is_nan()).then_some(0)));
                    histogram
                }
                Coding::Category(categories) => {
                    let mut counts = vec![0_usize; categories.list.keys.len() + 1];
                    column.iter().filter(|cell| !cell.is_nan()).for_each(|&cell| counts[cell as usize] += 1);
                    // New rows bring new categories about as often as training had one only once.
                    let unseen = categories.list.keys.len() as f32;
                    let as_if_new =
                        |cell: f32| if !cell.is_nan() && counts[cell as usize] == 1 { unseen } else { cell };
                    let mut histogram = Histogram::for_categories(categories.bins());
                    column.iter().for_each(|&cell| histogram.add_category(categories.bin_of(as_if_new(cell))));
                    histogram
                }
            });
        }
        for values in texts {
            histograms.push(of_presence((0..cells.nrows()).map(|row| text_in(values, row).is_some())));
        }
        histograms
    }

    /// Says how each column is compared with that of training.
    pub fn monitored_columns(&self) -> Vec<MonitoredColumn> {
        let comparison = |index: usize| match self.features.get(index).map(|feature| &feature.coding) {
            Some(Coding::Number(_) | Coding::Category(_)) => Comparison::Distribution,
            Some(Coding::Date { .. }) => Comparison::Date,
            None => Comparison::Text,
        };
        let columns = self.columns().enumerate();
        columns
            .map(|(index, column)| MonitoredColumn { name: column.name.into(), comparison: comparison(index) })
            .collect()
    }

    /// Adds new rows to one histogram for each column.
    pub fn count(&self, columns: &[&Values], rows: usize, histograms: &mut [Histogram]) {
        let cells = self.compact(columns, rows);
        for (index, histogram) in histograms.iter_mut().enumerate() {
            for row in 0..rows {
                match self.features.get(index).map(|feature| (&feature.coding, cells[[row, index]])) {
                    Some((Coding::Number(_), cell)) => histogram.add_number(cell.into()),
                    Some((Coding::Date { .. }, cell)) => {
                        let is_early = self.too_early(&self.features[index], columns[index].number(row)).is_some();
                        histogram.add_category((!cell.is_nan()).then_some(is_early.into()));
                    }
                    Some((Coding::Category(categories), cell)) => histogram.add_category(categories.bin_of(cell)),
                    None => histogram.add_category(text_in(columns[index], row).map(|_| 0)),
                }
            }
        }
    }

    /// Says in words how the column of this index has changed.
    pub fn describe_shift(&self, column: usize, shift: &Shift) -> String {
        let what = match (shift.event, self.features.get(column).map(|feature| &feature.coding)) {
            (Event::Below(edge), Some(Coding::Number(scale))) => {
                format!("below {}", rounded(scale.in_units(edge as f32), scale.std))
            }
            (Event::AtMost(edge), Some(Coding::Number(scale))) => {
                format!("at most {}", rounded(scale.in_units(edge as f32), scale.std))
            }
            (Event::Category(bin), Some(Coding::Category(categories))) if bin + 1 < categories.bins() => {
                let is_shared = bin + CATEGORY_BINS < categories.list.keys.len();
                format!(
                    "{:?}{}",
                    categories.list.keys[bin],
                    if is_shared { " or certain rarer categories" } else { "" }
                )
            }
            (Event::Category(0), Some(Coding::Date { .. })) => "dates like those of training".into(),
            (Event::Category(_), Some(Coding::Date { .. })) => "long before the dates of training".into(),
            (Event::Category(_), _) => "new categories".into(),
            _ => "missing".into(),
        };
        format!("{} of the values are {what}, against {} in training", percent(shift.now), percent(shift.before))
    }
}

/// Writes a value without the rounding error that standardising by this `std` gave it.
fn rounded(value: f64, std: f64) -> String {
    if (value - value.round()).abs() < 1e-5 * std { format!("{}", value.round() + 0.0) } else { number(value) }
}

/// Texts are compared only in how often they are missing.
fn of_presence(rows: impl Iterator<Item = bool>) -> Histogram {
    let mut histogram = Histogram::for_categories(1);
    rows.for_each(|is_present| histogram.add_category(is_present.then_some(0)));
    histogram
}
