//! Scores of a file of predictions, from any framework.

use std::path::Path;

use fseb_decide::Scores;
use fseb_error::{At, Result};
use fseb_inputs::{Given, class_of_label};
use fseb_message::{listed, message};
use fseb_metrics::{ClassScores, Error as MetricsError, Predictions};
use fseb_table::{CategoryIndex, Format, Kind, Notation, TableFile};
use ndarray::Array2;

use crate::scoring::Evaluated;

/// Scores a table with a `label` column and either a `p_<class>` or a `logit_<class>` column for each class.
///
/// A label is the name of a class; or, if the classes are not named by numbers, its place among those columns, from 0.
/// `outside` holds predictions on outside inputs, needs no labels, and is told apart by entropy.
pub fn score_file(path: &Path, outside: Option<&Path>, format: &Format) -> Result<Evaluated> {
    let file = TableFile::open(path, format, &["label"])?;
    let (classes, predictions) = read(&file)?;
    let labels = file.read_all(&[file.request(file.find("label")?, Kind::Text, Notation::default())?])?;
    let index = CategoryIndex::new(&classes);
    let label = |row: usize| {
        let label = labels.columns[0].values.name(row).unwrap_or_default();
        class_of_label(label, &classes, &index)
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
    let of_classes = ClassScores::of_each(&predictions.classes(), &labels, classes.len())?;
    let classes = classes.into_iter().zip(of_classes).collect();
    Ok(Evaluated { scores, warnings, classes, segments: Vec::new() })
}

/// Reads the names of the classes, and the prediction in each row.
fn read(file: &TableFile) -> Result<(Vec<String>, Predictions)> {
    let (form, found) = Given::find(&file.names()).unzip();
    let are_logits = form == Some(Given::Logits);
    let found = found.into_iter().flatten().map(|(column, class)| (column, class.to_owned()));
    let (columns, classes): (Vec<_>, Vec<_>) = found.unzip();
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
            let line = table.lines[row];
            message!["line {line}: {value} is not a valid {kind}"]
        }
        Err(MetricsError::Sum { row, sum }) => {
            let line = table.lines[row];
            let help = "write them with more digits; or if they are logits, name the columns logit_<class>";
            message!["line {line}: the probabilities sum to {sum}, not 1"].with_help(help)
        }
        Err(other) => other.to_string().into(),
    };
    Err(cause).at(file.path())
}
