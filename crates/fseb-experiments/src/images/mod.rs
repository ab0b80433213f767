//! What the experiments on images share: training, scoring, and the model that a run leaves.

mod contexts;
pub(crate) mod outside;
mod pipeline;
mod setup;

use anyhow::{Context, Result, ensure};
use fseb::ImageNetworks;
use fseb_data::{Dataset, Images, Rows, Seed, Source, Transform};
use fseb_metrics::{Detection, Uncertainty};
use fseb_models::ImageModel;
use ndarray::{Axis, concatenate};
use serde::Deserialize;

pub(crate) use contexts::corruptions_among;
use pipeline::Pipeline;
pub(crate) use setup::ImageSetup;

use crate::classification::{self, ACCURACY, Curves, ECE, NLL, SELECTIVE_AUC};
use crate::label_smoothing::LabelSmoothing;
use crate::lines::Line;
use crate::output::Captioned;
use crate::results::{Scores, scores_of};
use crate::run::{Classified, Fitted, Problem, Run};
use crate::table::Column;

pub(crate) const AUROC: Column = Column::percent("ood_auroc", "AUROC %");
/// Those of the paper's tables.
pub(crate) const COLUMNS: &[Column] = &[ACCURACY, SELECTIVE_AUC, NLL, ECE, AUROC];
pub(crate) const SCALED_NLL: Column = Column::number("calibrated_nll", "Scaled NLL", 3);
pub(crate) const SCALED_ECE: Column = Column::percent("calibrated_ece", "Scaled ECE %");

/// The most draws of one member that a saved model keeps.
const SAVED_DRAWS: usize = 5;

/// The data of a run, in `[0, 1]`.
pub(crate) struct Sets<'a> {
    pub classes: &'a [&'a str],
    pub train: Dataset<Images>,
    /// The test or validation images.
    pub held: Dataset<Images>,
    /// Those of `ood_auroc`.
    pub outside: Images,
    /// More outside images, each with the key of its AUROC.
    pub others: Vec<(&'static str, Images)>,
    /// The images of the one context that is a data set of its own.
    pub pool: &'a dyn Fn() -> Result<Images>,
}

pub(crate) struct Classifier {
    fitted: Fitted<ImageModel>,
    pipeline: Pipeline,
}

impl Classifier {
    /// Trains, writes the logits and the model into the run's folder, and scores.
    pub(crate) fn train(run: &Run<ImageSetup>, sets: Sets, known_contexts: &[&str]) -> Result<(Self, Scores)> {
        let (setup, Sets { classes, train, held, outside, others, pool }) = (&run.settings.setup, sets);
        ensure!(setup.calibration_share > 0.0, "setup.calibration_share must be above 0");
        let smoothing = setup.label_smoothing.unwrap_or_default();
        ensure!((0.0..1.0).contains(&smoothing), "setup.label_smoothing must be at least 0 and below 1");
        let share = setup.calibration_share.max(2.0 / train.examples() as f64);
        let (mut train, calibration) =
            train.split(share, run.seed.fork("calibration", 0)).context("setup.calibration_share")?;
        if let Some(share) = setup.train_share.filter(|&share| share != 1.0) {
            train = train.split_stratified(share, run.seed.fork("share", 0)).context("setup.train_share")?.1;
        }
        let pipeline = Pipeline::new(setup, train.inputs())?;
        let augment = |images: Images, seed: Seed| setup.augmented(images, seed);
        let fitted = run.fit(&Problem {
            model: &|seed| pipeline.network(classes.len(), seed, run.device),
            likelihood: LabelSmoothing(smoothing),
            data: &train.clone().then(augment).then(pipeline.inputs.clone()),
            contexts: &|| contexts::sampler(run.settings, known_contexts, &train, pool, &pipeline.inputs),
        })?;
        let classifier = Self { fitted, pipeline };

        let (inside, outside) = (classifier.classify(held.inputs())?, classifier.classify(&outside)?);
        let (mut scores, curves) = classification::score(run.folder, &inside, held.targets(), &outside)?;
        scores.insert("curves".into(), serde_json::to_value(curves)?);
        for (key, images) in others {
            let other = classifier.classify(&images)?.predictions;
            scores.insert(
                key.into(),
                Detection::between(&inside.predictions, &other, Uncertainty::Entropy)?.auroc().into(),
            );
        }

        let temperature =
            classifier.classify(calibration.inputs())?.predictions.against(calibration.targets())?.temperature();
        let [inside, outside] = [inside, outside].map(|found| found.predictions.with_temperature(temperature));
        let (inside, outside) = (inside?, outside?);
        let mut scaled = scores_of(inside.against(held.targets())?.summary())?;
        scaled.retain(|key, _| key != "n" && key != "accuracy");
        scaled.insert("temperature".into(), temperature.into());
        scaled.insert("ood_auroc".into(), Detection::between(&inside, &outside, Uncertainty::Entropy)?.auroc().into());
        scores.extend(scaled.into_iter().map(|(key, value)| (format!("calibrated_{key}"), value)));

        if let Some(folder) = run.folder {
            classifier.model(classes, &calibration)?.save_over(folder.path("model"))?;
        }
        let scores = classifier.fitted.with_cost(scores);
        Ok((classifier, scores))
    }

    /// A part at a time, since resized images can be large.
    pub(crate) fn classify(&self, images: &Images) -> Result<Classified> {
        let logits = |rows: &[usize]| -> Result<_> {
            Ok(self.fitted.ensemble.predict(&self.pipeline.inputs.apply(images.take_rows(rows)?, Seed::new(0))?)?)
        };
        let parts = Vec::from_iter(0..images.row_count()).chunks(1024).map(logits).collect::<Result<Vec<_>>>()?;
        Classified::new(concatenate(Axis(1), &Vec::from_iter(parts.iter().map(|part| part.view())))?)
    }

    fn model(&self, classes: &[&str], calibration: &Dataset<Images>) -> Result<fseb::Model> {
        let (ensemble, Pipeline { architecture, pretrained, inputs, .. }) = (&self.fitted.ensemble, &self.pipeline);
        let networks = ensemble.networks().collect::<Result<Vec<_>, _>>()?;
        let of_members = networks.chunks(networks.len() / ensemble.members().len());
        let networks = of_members.flat_map(|draws| draws.iter().take(SAVED_DRAWS)).cloned().collect();
        let networks = ImageNetworks::new(*architecture, networks, inputs.standardiser.clone());
        let networks = if let Some((name, _)) = pretrained { networks.pretrained(name) } else { networks };
        let calibration = calibration.with_inputs(inputs.resized(calibration.inputs().clone())?)?;
        Ok(networks.calibrate(classes.iter().map(|&class| class.into()).collect(), &calibration)?)
    }
}

/// The curves of the first seed of each line.
pub(crate) fn figures(lines: &[Line]) -> Vec<Captioned> {
    let curves = |line: &Line| {
        Some((line.entry.short_title(lines), Curves::deserialize(line.rows[0].scores.get("curves")?).ok()?))
    };
    let curves: Vec<_> = lines.iter().filter_map(curves).collect();
    vec![classification::diagnostics(curves.iter().map(|(title, curves)| (title.as_str(), curves)))]
}
