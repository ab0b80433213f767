//! Scores of a file of predictions, from any framework.

use std::path::Path;

use fseb_data::table::{Format, Kind, Notation, TableFile, category_key};
use fseb_metrics::{Error as MetricsError, Predictions};
use ndarray::Array2;

use crate::error::{At, Error, Result};
use crate::scores::{Evaluated, Scores, score_classes};
use crate::words::listed;

/// Scores a table with a `label` column and either a `p_<class>` or a `logit_<class>` column for each class.
///
/// A label is the name of a class; or, if the classes are not named by numbers, its place among those columns, from 0.
/// `outside` holds predictions on outside inputs, needs no labels, and is told apart by entropy.
pub fn score_file(path: &Path, outside: Option<&Path>, format: &Format) -> Result<Evaluated> {
    let file = TableFile::open(path, format, &["label"])?;
    let (classes, predictions) = read(&file)?;
    let labels = file.read_all(&[file.request(file.find("label")?, Kind::Text, Notation::default())?])?;
    let numbered = classes.iter().any(|class| class.parse::<f64>().is_ok());
    let label = |row: usize| {
        let label = labels.columns[0].values.name(row).unwrap_or_default();
        // A spreadsheet's guard against formulas is no part of the name.
        let key = category_key(label.strip_prefix('\'').filter(|_| !classes.contains(&label)).unwrap_or(label));
        let named = classes
            .iter()
            .position(|&class| class == label)
            .or_else(|| classes.iter().position(|class| category_key(class) == key));
        let place = named.or(key.parse().ok().filter(|&place| !numbered && place < classes.len()));
        place
            .ok_or_else(|| {
                format!("line {}: the label {label:?} is none of the classes {}", labels.lines[row], listed(&classes))
            })
            .at(path)
    };
    let labels = (0..file.rows()).map(label).collect::<Result<Vec<_>>>()?;
    let mut scores = Scores::of_classes(&predictions.against(&labels)?);
    let mut warnings = file.notes().to_vec();

    if let Some(path) = outside {
        let file = TableFile::open(path, format, &[])?;
        let (other_classes, outside) = read(&file)?;
        if other_classes.len() != classes.len() {
            return Err(format!("it has {} classes, and the other file {}", other_classes.len(), classes.len()))
                .at(path);
        }
        scores = scores.with_outside(&predictions.entropy(), &outside.entropy())?;
        warnings.extend_from_slice(file.notes());
    }
    let classes = score_classes(&classes, &predictions.classes(), &labels)?;
    Ok(Evaluated { scores, warnings, classes, segments: Vec::new() })
}

/// Reads the names of the classes, and the prediction in each row.
fn read(file: &TableFile) -> Result<(Vec<&str>, Predictions)> {
    let under = |prefix: &str| -> Vec<_> {
        let names = file.names().into_iter().enumerate();
        names.filter_map(|(column, name)| Some((column, name.strip_prefix(prefix)?))).collect()
    };
    let are_logits = under("logit_").len() > 1;
    let (columns, classes): (Vec<_>, Vec<_>) = under(if are_logits { "logit_" } else { "p_" }).into_iter().unzip();
    if classes.len() < 2 {
        return Err("there must be a column p_<class>, or logit_<class>, for each of two or more classes")
            .at(file.path());
    }
    let requests = columns.iter().map(|&column| file.request(column, Kind::Number, Notation::default()));
    let table = file.read_all(&requests.collect::<Result<Vec<_>, _>>()?)?;
    let values =
        Array2::from_shape_fn((file.rows(), classes.len()), |(row, class)| table.columns[class].values.number(row));
    let predictions = if are_logits {
        Predictions::from_logits(values.view())
    } else {
        Predictions::from_probabilities(values.view())
    };
    let cause = match predictions {
        Ok(predictions) => return Ok((classes, predictions)),
        Err(MetricsError::Value { row, value, kind }) => {
            format!("line {}: {value} is not a valid {kind}", table.lines[row])
        }
        Err(MetricsError::Sum { row, sum }) => {
            format!(
                "line {}: the probabilities sum to {sum}, not 1\n  help: write them with more digits; or if they are logits, name the columns logit_<class>",
                table.lines[row]
            )
        }
        Err(other) => other.to_string(),
    };
    Err(Error::File { path: file.path().into(), cause })
}
