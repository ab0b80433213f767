//! The rows of `results.json`, and the table that sums them up.

use fseb_report::Table;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::method::Method;

/// Named figures of one run.
pub(crate) type Scores = Map<String, Value>;

/// The fields of a summary.
pub(crate) fn scores_of(summary: impl Serialize) -> serde_json::Result<Scores> {
    serde_json::from_value(serde_json::to_value(summary)?)
}

#[derive(Debug, Serialize)]
pub(crate) struct Results {
    pub experiment: &'static str,
    pub tier: String,
    pub commit: String,
    pub hardware: String,
    pub rows: Vec<Row>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Row {
    /// The row of the recipe.
    #[serde(skip)]
    pub index: usize,
    /// The method, as the table shows it.
    #[serde(skip)]
    pub name: String,
    pub method: Method,
    pub ensemble: u32,
    pub context: String,
    pub seed: u64,
    #[serde(flatten)]
    pub scores: Scores,
    pub settings: Value,
}

/// A column of the table.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Column {
    key: &'static str,
    heading: &'static str,
    factor: f64,
    decimals: usize,
}

impl Column {
    pub(crate) const fn number(key: &'static str, heading: &'static str, decimals: usize) -> Self {
        Self { key, heading, factor: 1.0, decimals }
    }

    pub(crate) const fn percent(key: &'static str, heading: &'static str) -> Self {
        Self { key, heading, factor: 100.0, decimals: 2 }
    }

    /// The mean over `rows`, and with several its standard error.
    fn cell(self, rows: &[&Row]) -> String {
        let values: Vec<_> =
            rows.iter().filter_map(|row| Some(self.factor * row.scores.get(self.key)?.as_f64()?)).collect();
        let (count, decimals) = (values.len() as f64, self.decimals);
        let mean = values.iter().sum::<f64>() / count;
        let error = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0) / count).sqrt();
        match values.len() {
            0 => "–".into(),
            1 => format!("{mean:.decimals$}"),
            _ => format!("{mean:.decimals$} ± {error:.decimals$}"),
        }
    }
}

impl Row {
    fn dataset(&self) -> Option<&str> {
        self.scores.get("dataset")?.as_str()
    }
}

impl Results {
    /// One line for each data set and row of the recipe, over its seeds and splits.
    pub(crate) fn table(&self, columns: &[Column]) -> Table {
        let columns = [columns, &[Column::number("train_seconds", "Seconds", 1)]].concat();
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|row| (row.dataset(), row.index));

        let data = rows.iter().any(|row| row.dataset().is_some()).then_some("Data");
        let header =
            data.into_iter().chain(["Method", "Context", "Runs"]).chain(columns.iter().map(|column| column.heading));
        let line = |rows: &[&Row]| {
            let names = [rows[0].name.clone(), rows[0].context.clone(), rows.len().to_string()];
            let names = rows[0].dataset().map(String::from).into_iter().chain(names);
            names.chain(columns.iter().map(|column| column.cell(rows))).collect()
        };
        let lines = rows.chunk_by(|a, b| (a.dataset(), a.index) == (b.dataset(), b.index));
        Table { header: header.map(String::from).collect(), rows: lines.map(line).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seeds_become_a_mean_and_its_standard_error() {
        let row = |index, accuracy: f64| {
            let scores = Scores::from_iter([("accuracy".into(), accuracy.into())]);
            let (name, context) = ("eb-map".into(), "box".into());
            Row { index, name, method: Method::EbMap, ensemble: 1, context, seed: 0, scores, settings: Value::Null }
        };
        let rows = vec![row(0, 0.90), row(0, 0.94), row(1, 0.5)];
        let results =
            Results { experiment: "", tier: String::new(), commit: String::new(), hardware: String::new(), rows };
        let table = results.table(&[Column::percent("accuracy", "Accuracy %")]);
        assert_eq!(table.rows, [["eb-map", "box", "2", "92.00 ± 2.00", "–"], ["eb-map", "box", "1", "50.00", "–"]]);
    }
}
