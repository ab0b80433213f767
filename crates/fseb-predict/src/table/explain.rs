//! Explaining the prediction for a row, by changing one cell or leaving out one word at a time.

use fseb_decide::{Answer, Cause, Decider, Explanation, Prediction, Reason, mean_log_odds};
use fseb_error::Result;
use fseb_inputs::{CATEGORY_BINS, Coding, Feature, text_in};
use fseb_message::shortened;
use fseb_metrics::Histogram;
use fseb_table::Values;
use ndarray::{Array2, ArrayView1, s};
use rayon::prelude::*;

use super::column_changes::{Change, ColumnChanges};
use super::networks::TableNetworks;
use crate::ensemble::{EnsembleSpec, Purpose};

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

/// A row, and changes to it that each concern one cause.
struct Variants {
    /// The compact rows. The first is the row itself, and the others hold what its columns are changed to.
    rows: Array2<f32>,
    changes: Vec<Change>,
    causes: Vec<Cause>,
    /// For each change, the index of its cause and its weight.
    weights: Vec<(usize, f64)>,
}

/// The first members of an ensemble.
struct Members<'a> {
    spec: &'a EnsembleSpec,
    networks: Vec<ColumnChanges<'a>>,
}

impl Variants {
    /// Adds a change for the cause that was added last. It is the `number`th of its column, whose cells begin at `start`.
    fn push(&mut self, column: usize, number: usize, start: usize, cells: ArrayView1<f32>, weight: f64) {
        let from_row = 1 + number;
        while self.rows.nrows() <= from_row {
            let copy = self.rows.row(0).to_owned();
            self.rows.push_row(copy.view()).expect("a copy is as wide as its row");
        }
        self.rows.slice_mut(s![from_row, start..start + cells.len()]).assign(&cells);
        self.changes.push(Change { column, from_row });
        self.weights.push((self.causes.len() - 1, weight));
    }

    /// The causes with their effects, given the score of the row and then that after each change.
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
    pub(crate) fn explain(&self, decider: &Decider, columns: &[&Values], predictions: &mut [Prediction]) -> Result<()> {
        let histograms = decider.histograms("an explanation")?;
        let compact = self.encode(columns, predictions.len())?;
        let predictor = self.members_for(Purpose::Predictor)?.expect("a model has a predictor");
        let for_new_keys = self.members_for(Purpose::NewKeys)?;
        let situations = self.schema.situations(columns, compact.view());
        let is_unfamiliar = |prediction: &Prediction| prediction.abstain == Some(Reason::Unfamiliar);
        let detector = if predictions.iter().any(is_unfamiliar) { self.members_for(Purpose::Detector)? } else { None };
        predictions.par_iter_mut().enumerate().try_for_each(|(row, prediction)| {
            let mut variants = self.with_usual_cells(compact.row(row), columns, row, histograms);
            self.add_shortened_texts(&mut variants, &columns[self.schema.features.len()..], row)?;
            if let Some(detector) = detector.as_ref().filter(|_| is_unfamiliar(prediction)) {
                prediction.because = self.explain_unfamiliar(detector, &variants)?;
            }
            if prediction.because.is_none() {
                let predictor = for_new_keys.as_ref().filter(|_| situations[row].has_new_key).unwrap_or(&predictor);
                prediction.because = Some(self.explain_answer(decider, predictor, &variants, &prediction.answer)?);
            }
            Ok(())
        })
    }

    fn members_for(&self, purpose: Purpose) -> Result<Option<Members<'_>>> {
        let Some(ensemble) = self.ensembles.iter().find(|ensemble| ensemble.spec.purpose == purpose) else {
            return Ok(None);
        };
        let first = ensemble.members.iter().take(MOST_MEMBERS);
        let networks = first.map(|draws| ColumnChanges::new(&draws[0], &self.schema, ensemble.spec.encoding));
        Ok(Some(Members { spec: &ensemble.spec, networks: networks.collect::<Result<_>>()? }))
    }

    fn explain_unfamiliar(&self, detector: &Members, variants: &Variants) -> Result<Option<Explanation>> {
        let log_odds = mean_log_odds(&self.outputs(detector, variants)?, 1);
        let mut causes = variants.effects(&log_odds);
        causes.retain(|cause| cause.effect > 0.0 && !cause.is_words);
        // Beside text, it may be the text that is unfamiliar.
        let is_of_cells = !causes.is_empty() && (self.schema.texts.is_empty() || log_odds[0] > 0.0);
        Ok(is_of_cells.then(|| Explanation::of_unfamiliar(strongest(causes))))
    }

    fn explain_answer(
        &self,
        decider: &Decider,
        predictor: &Members,
        variants: &Variants,
        answer: &Answer,
    ) -> Result<Explanation> {
        let scores = decider.explained(&self.outputs(predictor, variants)?, answer)?;
        let class = decider.task().names().zip(answer.explained_index()).map(|(names, index)| names[index].clone());
        Ok(Explanation::of_causes(class, strongest(variants.effects(&scores))))
    }

    /// The outputs of each member, for the row and after each change.
    fn outputs(&self, members: &Members, variants: &Variants) -> Result<Vec<Array2<f32>>> {
        let inputs = self.schema.expand(variants.rows.view(), members.spec.encoding);
        members.networks.iter().map(|network| network.outputs(&inputs, &variants.changes)).collect()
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
        let rows = compact.insert_axis(ndarray::Axis(0)).to_owned();
        let mut variants = Variants { rows, changes: Vec::new(), causes: Vec::new(), weights: Vec::new() };
        for (index, (feature, histogram)) in features.iter().zip(histograms).enumerate() {
            let value = match columns[index].number(row) {
                number if number.is_nan() => shortened(columns[index].name(row).unwrap_or_default()),
                number => feature.kind.show(number),
            };
            variants.causes.push(Cause::new(&feature.name, value, false));
            for (number, (usual, weight)) in
                usual_values(feature, histogram, compact[index], count).into_iter().enumerate()
            {
                variants.push(index, number, index, ndarray::aview1(&[usual]), weight);
            }
        }
        variants
    }

    /// Adds a change that leaves out each run of words.
    fn add_shortened_texts(&self, variants: &mut Variants, texts: &[&Values], row: usize) -> Result<()> {
        let Some(encoder) = &self.text_encoder else { return Ok(()) };
        for (index, (column, values)) in self.schema.texts.iter().zip(texts).enumerate() {
            let Some(text) = text_in(values, row) else { continue };
            let words: Vec<_> = encoder.reader.beginning_of(text).split_whitespace().take(MOST_WORDS).collect();
            let runs: Vec<_> = words.chunks(words.len().div_ceil(MOST_RUNS)).map(|run| run.join(" ")).collect();
            let without = |run: usize| [&runs[..run], &runs[run + 1..]].concat().join(" ");
            let without_runs: Vec<_> = (0..runs.len()).map(without).collect();
            let mut vectors = encoder.embed(&without_runs.iter().map(String::as_str).collect::<Vec<_>>())?;
            column.standardise(vectors.view_mut());

            let start = self.schema.features.len() + index * encoder.width;
            for (number, (value, vector)) in runs.into_iter().zip(vectors.outer_iter()).enumerate() {
                variants.causes.push(Cause::new(&column.name, value, true));
                variants.push(self.schema.features.len() + index, number, start, vector, 1.0);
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

fn strongest(mut causes: Vec<Cause>) -> Vec<Cause> {
    causes.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
    let least = causes.first().map_or(0.0, |cause| LEAST_SHARE * cause.effect.abs());
    causes.into_iter().take(MOST_CAUSES).filter(|cause| cause.effect.abs() > least).collect()
}
