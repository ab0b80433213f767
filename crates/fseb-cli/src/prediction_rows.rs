//! The columns that `fseb predict` writes, and their cells for one prediction.

use anyhow::{Result, bail};
use fseb::{Answer, Prediction};

use crate::output::{Cell, Column, ColumnKind, Digits};

pub(crate) struct PredictionRows<'a> {
    /// A regression has none.
    pub classes: Option<&'a [String]>,
    /// The levels of the quantiles to add for a regression.
    pub quantiles: &'a [f64],
}

impl<'a> PredictionRows<'a> {
    /// The column that names the input comes first, and the `kept` columns of a table come last.
    pub(crate) fn columns(&self, first: Column, kept: &[&str]) -> Vec<Column> {
        let mut columns = vec![first];
        let mut add = |name: &str, kind| columns.push(Column { name: name.into(), kind });
        add("prediction", if self.classes.is_some() { ColumnKind::Text } else { ColumnKind::Number });
        add("uncertainty", ColumnKind::Number);
        add("abstain", ColumnKind::Boolean);
        add("reason", ColumnKind::Text);
        if let Some(classes) = self.classes {
            add("confidence", ColumnKind::Number);
            add("set", ColumnKind::Names);
            classes.iter().for_each(|class| add(&format!("p_{class}"), ColumnKind::Number));
        } else {
            ["std", "lower", "upper"].into_iter().for_each(|name| add(name, ColumnKind::Number));
            self.quantiles.iter().for_each(|level| add(&format!("q_{level}"), ColumnKind::Number));
        }
        for &name in kept {
            let is_taken = columns.iter().any(|column| column.name == name);
            columns.push(Column {
                name: if is_taken { format!("input_{name}") } else { name.into() },
                kind: ColumnKind::Text,
            });
        }
        columns
    }

    /// Adds the cells of a prediction, from `prediction` on.
    pub(crate) fn add_cells(&self, prediction: &Prediction, cells: &mut Vec<Cell<'a>>) -> Result<()> {
        let doubt = [
            Cell::Number(prediction.uncertainty, Digits::Decimals(6)),
            Cell::Boolean(prediction.abstain.is_some()),
            prediction.abstain.as_ref().map_or(Cell::Missing, |reason| Cell::Text(reason.to_string().into())),
        ];
        let classes = self.classes.unwrap_or_default();
        match &prediction.answer {
            Answer::Class { class, probabilities, set, .. } => {
                let probability = |&probability: &f64| Cell::Number(probability, Digits::Probability);
                cells.push(Cell::Text(classes[*class].as_str().into()));
                cells.extend(doubt);
                cells.push(probability(&probabilities[*class]));
                cells.push(Cell::Names(set.iter().map(|&class| classes[class].as_str()).collect()));
                cells.extend(probabilities.iter().map(probability));
            }
            &Answer::Value { mean, std, lower, upper, ref distribution, .. } => {
                // Values are written down to a ten-thousandth of the standard deviation, however large they are.
                let decimals = (4.0 - std.log10().floor()).max(0.0) as usize;
                let number = |value| Cell::Number(value, Digits::Decimals(decimals));
                cells.push(number(mean));
                cells.extend(doubt);
                cells.extend([std, lower, upper].map(number));
                cells.extend(self.quantiles.iter().map(|&level| number(distribution.quantile(level))));
            }
            _ => bail!("this release cannot print the model's answers"),
        }
        Ok(())
    }
}

/// The first cells, from `prediction` on, for an input that has no prediction for this reason.
pub(crate) fn cells_without_prediction(reason: String) -> [Cell<'static>; 4] {
    [Cell::Missing, Cell::Missing, Cell::Boolean(true), Cell::Text(reason.into())]
}
