//! A trained classifier, with whatever its method does after training.

use std::convert::identity;
use std::path::Path;

use anyhow::{Context, Result};
use fseb_baselines::{Embedded, LastLayerLaplace, Mahalanobis, NearestNeighbour};
use fseb_data::{Dataset, Rows, Seed, Source, Transform, unit_rows};
use fseb_metrics::{Predictions, Uncertainty};
use fseb_objectives::Network;
use fseb_train::features_and_outputs;
use ndarray::{Array2, Array3, Axis, concatenate};

use crate::contexts::Host;
use crate::cost::Stopwatch;
use crate::method::{Method, PostHoc};
use crate::run::{Fitted, Run};

/// This many examples are prepared at once, since resized images can be large.
const PART: usize = 1024;

pub(crate) struct Classifier<N: Network> {
    pub fitted: Fitted<N>,
    /// This turns examples into the inputs of the networks.
    prepare: Box<dyn Transform<Host<N>>>,
    temperature: f32,
    ranking: Ranking<N>,
}

/// How outside inputs are told from ordinary ones.
enum Ranking<N> {
    OfLogits(Uncertainty),
    NearestNeighbour(N, NearestNeighbour),
    Mahalanobis { network: N, known: Mahalanobis, scale: fn(Array2<f32>) -> Array2<f32> },
}

/// The examples that a method may go on learning from, once its networks are trained.
pub(crate) struct Known<'a, X> {
    /// Those that the networks trained on, without augmentation.
    pub train: &'a Dataset<X>,
    /// Those that were set aside for a temperature.
    pub calibration: Option<&'a Dataset<X>>,
}

/// The preparation of examples that are inputs already.
pub(crate) fn unchanged<X>(inputs: X, _: Seed) -> Result<X, fseb_data::Error> {
    Ok(inputs)
}

impl<N: Network> Classifier<N> {
    pub(crate) fn new<S>(
        run: &Run<S>,
        fitted: Fitted<N>,
        prepare: impl Transform<Host<N>> + 'static,
        known: &Known<Host<N>>,
    ) -> Result<Self> {
        let ranking = Ranking::OfLogits(Uncertainty::Entropy);
        let mut classifier = Self { fitted, prepare: Box::new(prepare), temperature: 1.0, ranking };
        if let Method::PostHoc(method) = run.settings.method {
            let stopwatch = Stopwatch::start();
            classifier.apply(method, run, known)?;
            classifier.fitted.cost = classifier.fitted.cost.plus(stopwatch.elapsed());
        }
        Ok(classifier)
    }

    fn apply<S>(&mut self, method: PostHoc, run: &Run<S>, known: &Known<Host<N>>) -> Result<()> {
        let rival = &run.settings.rival;
        let network = self.fitted.ensemble.networks().next().context("no network was trained")??;
        let embed =
            || Embedded::of(&network, &known.train.clone().then(|inputs, seed| self.prepare.apply(inputs, seed)));
        match method {
            PostHoc::Temperature => {
                let held = known.calibration.context("this experiment sets no examples aside for a temperature")?;
                self.temperature =
                    self.classify(held.inputs())?.predictions.against(held.targets())?.temperature() as f32;
            }
            PostHoc::Laplace => {
                let laplace = LastLayerLaplace::fit(&network, &embed()?)?;
                let laplace =
                    rival.prior_precision.into_iter().try_fold(laplace, LastLayerLaplace::with_prior_precision)?;
                self.fitted.facts.insert("prior_precision".into(), laplace.prior_precision().into());
                self.fitted.ensemble = laplace.ensemble(rival.draws(), run.seed)?;
            }
            PostHoc::Energy => self.ranking = Ranking::OfLogits(Uncertainty::Energy),
            PostHoc::NearestNeighbour => {
                let fitted = NearestNeighbour::fit(embed()?.features.view(), rival.neighbours(known.train.examples()))?;
                self.ranking = Ranking::NearestNeighbour(network, fitted);
            }
            PostHoc::Mahalanobis => {
                let Embedded { features, targets, .. } = embed()?;
                let scale = if rival.unit_length { unit_rows } else { identity };
                let known = Mahalanobis::fit(scale(features).view(), &targets, rival.ridge())?;
                self.ranking = Ranking::Mahalanobis { network, known, scale };
            }
        }
        Ok(())
    }

    pub(crate) fn classify(&self, examples: &Host<N>) -> Result<Classified> {
        let (mut parts, mut distances) = (Vec::<Array3<f32>>::new(), Vec::new());
        for rows in Vec::from_iter(0..examples.row_count()).chunks(PART) {
            let inputs = self.prepare.apply(examples.take_rows(rows)?, Seed::new(0))?;
            parts.push(match &self.ranking {
                Ranking::OfLogits(_) => self.fitted.ensemble.predict(&inputs)?,
                Ranking::NearestNeighbour(network, known) => {
                    let [features, outputs] = features_and_outputs(network, &inputs)?;
                    distances.extend(known.distances(features.view())?);
                    outputs.insert_axis(Axis(0))
                }
                Ranking::Mahalanobis { network, known, scale } => {
                    let [features, outputs] = features_and_outputs(network, &inputs)?;
                    distances.extend(known.distances(scale(features).view())?);
                    outputs.insert_axis(Axis(0))
                }
            });
        }
        let logits = concatenate(Axis(1), &Vec::from_iter(parts.iter().map(|part| part.view())))? / self.temperature;
        let predictions = Predictions::from_draws(logits.view())?;
        let unfamiliarity = match self.ranking {
            Ranking::OfLogits(score) => predictions.uncertainty(score)?,
            _ => distances,
        };
        Ok(Classified { logits, predictions, unfamiliarity })
    }
}

/// What a classifier says of some inputs.
pub(crate) struct Classified {
    /// `[draws, rows, classes]`.
    logits: Array3<f32>,
    pub predictions: Predictions,
    /// The method's score for outside inputs, which for most is the entropy.
    pub unfamiliarity: Vec<f64>,
}

impl Classified {
    /// Writes the logits as `fseb score` reads them. Those of several draws are the logarithms of their mean
    /// probabilities.
    pub(crate) fn save(&self, path: &Path, labels: Option<&[usize]>) -> Result<()> {
        let logits = match self.logits.len_of(Axis(0)) {
            1 => self.logits.index_axis(Axis(0), 0).to_owned(),
            _ => self.predictions.probabilities().mapv(|p| p.max(f64::MIN_POSITIVE).ln() as f32),
        };
        let write = || {
            let mut writer = csv::Writer::from_path(path)?;
            let names = (0..logits.ncols()).map(|class| format!("logit_{class}"));
            writer.write_record(labels.map(|_| "label".into()).into_iter().chain(names))?;
            for (row, logits) in logits.outer_iter().enumerate() {
                let label = labels.map(|labels| labels[row].to_string());
                writer.write_record(label.into_iter().chain(logits.iter().map(f32::to_string)))?;
            }
            writer.flush()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
