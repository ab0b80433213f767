//! Scoring a model's predictions, as a whole and by class and segment.

use fseb_data::table::{Kind, Notation, TableFile, Values};

use super::Model;
use crate::error::{At, Error, Result};
use crate::prediction::{Answer, Prediction};
use crate::score_tally::ScoreTally;
use crate::scores::Evaluated;
use crate::words::{counted, listed};

/// A column of numbers or dates with more distinct values than this is cut into ranges.
const MOST_DISTINCT_NUMBERS: usize = 12;
const RANGES: usize = 5;
const MOST_SEGMENTS: usize = 500;

/// A division of the rows of a table.
pub(super) struct Segments {
    names: Vec<String>,
    /// The index of each row's segment.
    of_rows: Vec<usize>,
}

/// The scores of a data set so far, as a whole and for each segment.
pub(super) struct Evaluator<'a> {
    classes: &'a [String],
    whole: ScoreTally<'a>,
    segments: Option<(Segments, Vec<ScoreTally<'a>>)>,
    /// The uncertainty of each example.
    pub uncertainties: Vec<f64>,
    /// The number of examples whose class the model lacks.
    of_unknown_classes: usize,
}

impl Model {
    /// Scores this model's predictions against the truth: class indices, or values. Unlike [`Scores::of`](crate::Scores::of), it knows the
    /// costs and the tolerance of the model's decision.
    pub fn score(&self, predictions: &[Prediction], truths: &[f64]) -> Result<Evaluated> {
        let classes = self.classes().unwrap_or_default();
        let is_of_this_model = |prediction: &Prediction| match &prediction.answer {
            Answer::Class { probabilities, .. } => probabilities.len() == classes.len(),
            Answer::Value { .. } => classes.is_empty(),
        };
        if !predictions.iter().all(is_of_this_model) {
            return Err(Error::Unfit("the predictions are of another model".into()));
        }
        let tally = ScoreTally::of(&self.rule, predictions, truths)?;
        Ok(Evaluated { scores: tally.scores()?, classes: tally.class_scores(classes)?, ..Evaluated::default() })
    }

    pub(super) fn evaluator(&self, segments: Option<Segments>) -> Evaluator<'_> {
        let with_tallies = |segments: Segments| {
            let count = segments.names.len();
            (segments, (0..count).map(|_| ScoreTally::new(&self.rule, count)).collect())
        };
        Evaluator {
            classes: self.classes().unwrap_or_default(),
            whole: ScoreTally::new(&self.rule, 1),
            segments: segments.map(with_tallies),
            uncertainties: Vec::new(),
            of_unknown_classes: 0,
        }
    }
}

impl Evaluator<'_> {
    /// Adds the example in this row. A class that the model lacks has the index after the last.
    pub(super) fn add(&mut self, row: usize, prediction: &Prediction, truth: f64) {
        self.whole.add(prediction, truth);
        if let Some((segments, tallies)) = &mut self.segments {
            tallies[segments.of_rows[row]].add(prediction, truth);
        }
        self.uncertainties.push(prediction.uncertainty);
        self.of_unknown_classes += usize::from(!self.classes.is_empty() && truth as usize >= self.classes.len());
    }

    pub(super) fn examples(&self) -> usize {
        self.whole.examples()
    }

    /// `thing` is what an example is called, and `unknown_classes` are the names of the classes that the model lacks.
    pub(super) fn finish(
        &self,
        thing: &str,
        unknown_classes: &[String],
        mut warnings: Vec<String>,
    ) -> Result<Evaluated> {
        if self.examples() == 0 {
            return Err(Error::Unfit(format!("there is nothing to score: no {thing} has a target and can be read")));
        }
        if self.of_unknown_classes == self.examples() {
            let [theirs, ours] = [unknown_classes, self.classes].map(listed);
            return Err(Error::Unfit(format!("its classes {theirs} are none of the model's classes {ours}")));
        }
        if self.of_unknown_classes > 0 {
            warnings.push(format!(
                "counted as errors {} of classes that the model lacks, which only the log loss leaves out: {}",
                counted(self.of_unknown_classes, thing),
                listed(unknown_classes)
            ));
        }
        let mut segments = Vec::new();
        for (name, tally) in self.segments.iter().flat_map(|(all, tallies)| all.names.iter().zip(tallies)) {
            if tally.examples() > 0 {
                segments.push((name.clone(), tally.scores()?));
            }
        }
        Ok(Evaluated {
            scores: self.whole.scores()?,
            warnings,
            classes: self.whole.class_scores(self.classes)?,
            segments,
        })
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
