//! Explaining the prediction for a row, by changing one cell or leaving out one word at a time.

use fseb_data::table::Values;
use fseb_metrics::Histogram;
use fseb_models::Mlp;
use ndarray::{Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use super::histograms::CATEGORY_BINS;
use super::networks::TableNetworks;
use super::schema::{Coding, Feature};
use crate::ensemble::{Ensemble, Purpose, outputs};
use crate::error::Result;
use crate::explanation::{Cause, Explanation};
use crate::inputs::text::features::text_in;
use crate::prediction::{Answer, Prediction, Reason};
use crate::task::Task;

const MOST_CAUSES: usize = 3;
/// A cause is named only if it has at least this share of the strongest one's effect.
const LEAST_SHARE: f64 = 0.15;
/// This many members of an ensemble are asked. They are the folds of one round of cross-validation.
const MOST_MEMBERS: usize = 5;
/// The cells of a row get about this many replacements in all, but each gets from one to four.
const REPLACEMENTS_A_ROW: usize = 100;
/// A text is cut into at most this many runs of words.
const MOST_RUNS: usize = 16;
/// Later words of a text are beyond what an encoder reads.
const MOST_WORDS: usize = 384;

/// A row, and copies of it that each differ in one cause.
struct Variants {
    /// The compact rows. The first is the row itself.
    rows: Array2<f32>,
    causes: Vec<Cause>,
    /// For each later row, the index of its cause and its weight.
    weights: Vec<(usize, f64)>,
}

impl Variants {
    /// Adds a copy for the cause that was added last.
    fn push(&mut self, row: ArrayView1<f32>, weight: f64) {
        self.rows.push_row(row).expect("a copy is as wide as its row");
        self.weights.push((self.causes.len() - 1, weight));
    }

    /// The causes with their effects, given the score of each row.
    fn effects(&self, scores: &[f64]) -> Vec<Cause> {
        let mut causes = self.causes.clone();
        for (&(cause, weight), score) in self.weights.iter().zip(&scores[1..]) {
            causes[cause].effect += weight * (scores[0] - score);
        }
        causes
    }
}

impl TableNetworks {
    /// Adds an explanation to the prediction for each row of these columns.
    pub(crate) fn explain(
        &self,
        task: &Task,
        columns: &[&Values],
        histograms: &[Histogram],
        predictions: &mut [Prediction],
    ) -> Result<()> {
        let compact = self.encode(columns, predictions.len())?;
        predictions.par_iter_mut().enumerate().try_for_each(|(row, prediction)| {
            let mut variants = self.with_usual_cells(compact.row(row), columns, row, histograms);
            self.add_shortened_texts(&mut variants, &columns[self.schema.features.len()..], row)?;
            prediction.because = Some(self.explain_row(task, &variants, prediction)?);
            Ok(())
        })
    }

    fn explain_row(&self, task: &Task, variants: &Variants, prediction: &Prediction) -> Result<Explanation> {
        let ensembles_for = |purpose| self.ensembles.iter().filter(move |ensemble| ensemble.spec.purpose == purpose);
        if let Some(detector) =
            ensembles_for(Purpose::Detector).find(|_| prediction.abstain == Some(Reason::Unfamiliar))
        {
            let log_odds = self.scores(detector, &variants.rows, |outputs| log_odds(outputs, 1))?;
            let mut causes = variants.effects(&log_odds);
            causes.retain(|cause| cause.effect > 0.0 && !cause.is_words);
            // Beside text, it may be the text that is unfamiliar.
            if !causes.is_empty() && (self.schema.texts.is_empty() || log_odds[0] > 0.0) {
                return Ok(Explanation::Unfamiliar { causes: strongest(causes) });
            }
        }
        let predictor = ensembles_for(Purpose::Predictor).next().expect("a model has a predictor");
        let (class, scores) = match (task, &prediction.answer) {
            (Task::Classify { classes }, &Answer::Class { class, .. }) => (
                Some(classes[class].clone()),
                self.scores(predictor, &variants.rows, |outputs| log_odds(outputs, class))?,
            ),
            (&Task::Regress { std, .. }, _) => {
                (None, self.scores(predictor, &variants.rows, |outputs| std * f64::from(outputs[0]))?)
            }
            (Task::Classify { .. }, Answer::Value { .. }) => unreachable!("a classifier predicts classes"),
        };
        Ok(Explanation::Causes { class, causes: strongest(variants.effects(&scores)) })
    }

    /// The `score` of each compact row's outputs, averaged over the first members of an ensemble.
    fn scores(
        &self,
        ensemble: &Ensemble<Mlp>,
        rows: &Array2<f32>,
        score: impl Fn(ArrayView1<f32>) -> f64,
    ) -> Result<Vec<f64>> {
        let inputs = self.schema.expand(rows.view(), ensemble.spec.encoding);
        let members = &ensemble.members[..ensemble.members.len().min(MOST_MEMBERS)];
        let mut means = vec![0.0; rows.nrows()];
        for draws in members {
            for (mean, outputs) in means.iter_mut().zip(outputs(&draws[0], &inputs)?.outer_iter()) {
                *mean += score(outputs) / members.len() as f64;
            }
        }
        Ok(means)
    }

    fn with_usual_cells(
        &self,
        compact: ArrayView1<f32>,
        columns: &[&Values],
        row: usize,
        histograms: &[Histogram],
    ) -> Variants {
        let features = &self.schema.features;
        let count = (REPLACEMENTS_A_ROW / features.len().max(1)).clamp(1, 4);
        let mut variants =
            Variants { rows: compact.insert_axis(Axis(0)).to_owned(), causes: Vec::new(), weights: Vec::new() };
        let mut copy = compact.to_owned();
        for (index, (feature, histogram)) in features.iter().zip(histograms).enumerate() {
            let value = match columns[index].number(row) {
                number if number.is_nan() => columns[index].name(row).unwrap_or_default().into(),
                number => feature.kind.show(number),
            };
            variants.causes.push(Cause { column: feature.name.clone(), value, is_words: false, effect: 0.0 });
            for (usual, weight) in usual_values(feature, histogram, compact[index], count) {
                copy[index] = usual;
                variants.push(copy.view(), weight);
            }
            copy[index] = compact[index];
        }
        variants
    }

    /// Adds a copy of the row without each run of words.
    fn add_shortened_texts(&self, variants: &mut Variants, texts: &[&Values], row: usize) -> Result<()> {
        let Some(encoder) = &self.text_encoder else { return Ok(()) };
        for (index, (column, values)) in self.schema.texts.iter().zip(texts).enumerate() {
            let Some(text) = text_in(values, row) else { continue };
            let words: Vec<_> = text.split_whitespace().take(MOST_WORDS).collect();
            let runs: Vec<_> = words.chunks(words.len().div_ceil(MOST_RUNS)).map(|run| run.join(" ")).collect();
            let without = |run: usize| [&runs[..run], &runs[run + 1..]].concat().join(" ");
            let shortened: Vec<_> = (0..runs.len()).map(without).collect();
            let mut vectors = encoder.embed(&shortened.iter().map(String::as_str).collect::<Vec<_>>())?;
            column.standardise(vectors.view_mut());

            let start = self.schema.features.len() + index * encoder.width;
            let mut copy = variants.rows.row(0).to_owned();
            for (value, vector) in runs.into_iter().zip(vectors.outer_iter()) {
                variants.causes.push(Cause { column: column.name.clone(), value, is_words: true, effect: 0.0 });
                copy.slice_mut(s![start..start + encoder.width]).assign(&vector);
                variants.push(copy.view(), 1.0);
            }
        }
        Ok(())
    }
}

/// At most `count` compact values that stand for a column, each with its weight. The cell's `own` value is not among them.
fn usual_values(feature: &Feature, histogram: &Histogram, own: f32, count: usize) -> Vec<(f32, f64)> {
    let levels = (0..count).map(|index| (index as f64 + 0.5) / count as f64);
    let quantiles: Vec<_> = match &feature.coding {
        Coding::Number(_) => levels.filter_map(|level| histogram.quantile(level)).map(|value| value as f32).collect(),
        Coding::Date { scale, .. } => {
            levels.filter_map(|level| scale.edges.get((level * scale.edges.len() as f64) as usize).copied()).collect()
        }
        Coding::Category(categories) => {
            // The commonest other categories share the weight of all others.
            let counts = histogram.counts();
            let known = categories.list.keys.len().min(CATEGORY_BINS).min(counts.len());
            let others = || (0..known).filter(|&key| key as f32 != own);
            let total =
                |keys: &mut dyn Iterator<Item = usize>| keys.map(|key| counts[key]).sum::<usize>().max(1) as f64;
            let weight = total(&mut others()) / total(&mut (0..known)) / total(&mut others().take(count));
            return others().take(count).map(|key| (key as f32, weight * counts[key] as f64)).collect();
        }
    };
    quantiles.into_iter().filter(|&value| value != own).map(|value| (value, 1.0 / count as f64)).collect()
}

/// The log-odds of one class, against all others together.
fn log_odds(logits: ArrayView1<f32>, class: usize) -> f64 {
    let others = || logits.indexed_iter().filter(|&(other, _)| other != class).map(|(_, &logit)| logit);
    let highest = others().fold(f32::MIN, f32::max);
    f64::from(logits[class] - highest - others().map(|logit| (logit - highest).exp()).sum::<f32>().ln())
}

fn strongest(mut causes: Vec<Cause>) -> Vec<Cause> {
    causes.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
    let least = causes.first().map_or(0.0, |cause| LEAST_SHARE * cause.effect.abs());
    causes.into_iter().take(MOST_CAUSES).filter(|cause| cause.effect.abs() > least).collect()
}
