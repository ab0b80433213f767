//! Scoring a model's predictions, as a whole and by class and segment.

use fseb_data::table::{Kind, Notation, TableFile, Values};

use super::Model;
use crate::error::{At, Error, Result};
use crate::prediction::{Answer, Prediction};
use crate::scores::{Evaluated, Scores, score_classes};

/// A column of numbers or dates with more distinct values than this is cut into ranges.
const MOST_DISTINCT_NUMBERS: usize = 12;
const RANGES: usize = 5;
const MOST_SEGMENTS: usize = 500;

/// A division of the rows of a table.
pub(super) struct Segments {
    names: Vec<String>,
    /// The index of each row's segment.
    pub of_rows: Vec<usize>,
}

impl Model {
    /// Scores this model's predictions against the truth: class indices, or values. Unlike [`Scores::of`], it knows the
    /// costs and the tolerance of the model's decision.
    pub fn score(&self, predictions: &[Prediction], truths: &[f64]) -> Result<Evaluated> {
        let classes = self.classes().unwrap_or_default();
        let mut answers = Vec::new();
        for prediction in predictions {
            match &prediction.answer {
                Answer::Class { class, probabilities, .. } if probabilities.len() == classes.len() => {
                    answers.push(*class)
                }
                Answer::Value { .. } if classes.is_empty() => {}
                _ => return Err(Error::Unfit("the predictions are of another model".into())),
            }
        }
        let scores = self.rule.scores(predictions, truths)?;
        let labels: Vec<_> = truths.iter().take(answers.len()).map(|&truth| truth as usize).collect();
        Ok(Evaluated { scores, classes: score_classes(classes, &answers, &labels)?, ..Evaluated::default() })
    }

    /// Scores each segment that has predictions. `segments.of_rows` has one entry for each prediction.
    pub(super) fn score_segments(
        &self,
        segments: Segments,
        predictions: Vec<Prediction>,
        truths: &[f64],
    ) -> Result<Vec<(String, Scores)>> {
        let mut parts = vec![(Vec::new(), Vec::new()); segments.names.len()];
        for ((prediction, &truth), &segment) in predictions.into_iter().zip(truths).zip(&segments.of_rows) {
            parts[segment].0.push(prediction);
            parts[segment].1.push(truth);
        }
        let filled = segments.names.into_iter().zip(parts).filter(|(_, (_, truths))| !truths.is_empty());
        filled.map(|(name, (predictions, truths))| Ok((name, self.rule.scores(&predictions, &truths)?))).collect()
    }
}

impl Segments {
    /// Divides the rows by the values of a column, or by its fifths if it has many numbers or dates.
    pub(super) fn by(file: &TableFile, name: &str) -> Result<Self> {
        let column = file.find(name)?;
        let guess = file.guess(column);
        let is_ranged = guess.kind != Kind::Category && guess.distinct > MOST_DISTINCT_NUMBERS;
        if !is_ranged && guess.distinct > MOST_SEGMENTS {
            return Err(format!("the column {name:?} makes more than the limit of {MOST_SEGMENTS} segments"))
                .at(file.path());
        }
        let kind = match guess.kind {
            _ if !is_ranged => Kind::Category,
            Kind::Date if guess.whole_numbers => Kind::Number,
            kind => kind,
        };
        let values = file.read_all(&[file.request(column, kind, Notation::default())?])?.columns.remove(0).values;
        let (mut names, of_rows) = match values {
            Values::Names { names, codes } => sorted_categories(&names, &codes),
            Values::Numbers(numbers) => ranges(&numbers, kind),
        };
        let missing = names.len();
        names.push("(missing)".into());
        Ok(Self { names, of_rows: of_rows.into_iter().map(|segment| segment.unwrap_or(missing)).collect() })
    }

    /// Keeps these rows.
    pub(super) fn select(self, rows: &[usize]) -> Self {
        Self { of_rows: rows.iter().map(|&row| self.of_rows[row]).collect(), ..self }
    }
}

fn sorted_categories(names: &[String], codes: &[Option<u32>]) -> (Vec<String>, Vec<Option<usize>>) {
    let number = |name: &String| name.parse().unwrap_or(f64::INFINITY);
    let mut sorted = names.to_vec();
    sorted.sort_by(|a, b| number(a).total_cmp(&number(b)).then(a.cmp(b)));
    let places: Vec<_> = names.iter().map(|name| sorted.iter().position(|other| other == name)).collect();
    (sorted, codes.iter().map(|code| places[(*code)? as usize]).collect())
}

fn ranges(numbers: &[f64], kind: Kind) -> (Vec<String>, Vec<Option<usize>>) {
    let mut sorted: Vec<_> = numbers.iter().copied().filter(|number| !number.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    let cuts: Vec<_> = (1..RANGES).filter_map(|part| sorted.get(part * sorted.len() / RANGES).copied()).collect();
    let range_of = |number: f64| cuts.partition_point(|&cut| cut < number);
    let mut names = vec![String::new(); RANGES];
    for run in sorted.chunk_by(|&a, &b| range_of(a) == range_of(b)) {
        let [low, high] = [run[0], run[run.len() - 1]].map(|end| kind.show(end));
        names[range_of(run[0])] = if low == high { low } else { format!("{low} to {high}") };
    }
    (names, numbers.iter().map(|&number| (!number.is_nan()).then(|| range_of(number))).collect())
}
