//! What the experiments on images share: training, scoring, and the model that a run leaves.

mod augmentation;
mod contexts;
mod frozen;
pub(crate) mod outside;
mod pipeline;
mod saved_model;
mod setup;

use anyhow::{Context, Result};
use fseb_data::{Dataset, Images, Source};
use fseb_models::ImageModel;
use fseb_pretrained::{PretrainedKind, PretrainedNetwork};
use fseb_train::Ensemble;

use augmentation::Augmentation;
pub(crate) use contexts::corruptions_among;
use pipeline::Pipeline;
use saved_model::TrainedNetworks;
pub(crate) use setup::ImageSetup;
use setup::Splits;

use crate::classification::{self, Trial};
use crate::classifier::{Classified, Classifier, Known};
use crate::label_smoothing::LabelSmoothing;
use crate::results::Scores;
use crate::run::{Problem, Run};

/// The most draws of one member that a saved model keeps.
const SAVED_DRAWS: usize = 5;

/// The data of a run, in `[0, 1]`.
pub(crate) struct Sets<'a> {
    pub classes: &'a [&'a str],
    pub train: Dataset<Images>,
    /// The test or validation images.
    pub held: Dataset<Images>,
    /// Those of `ood_auroc`.
    pub outside: Option<Images>,
    /// More outside images, each with the key of its AUROC.
    pub others: Vec<(&'static str, Images)>,
    /// The images of the one context that is a data set of its own.
    pub pool: &'a dyn Fn() -> Result<Images>,
}

/// A trained classifier of images in `[0, 1]`.
pub(crate) type Classify = Box<dyn Fn(&Images) -> Result<Classified>>;

/// Trains, writes the logits and the model into the run's folder, and scores.
pub(crate) fn train(run: &Run<ImageSetup>, mut sets: Sets, known_contexts: &[&str]) -> Result<(Classify, Scores)> {
    let setup = &run.settings.setup;
    setup.check()?;
    if let (Some(images), Some(most)) = (&mut sets.outside, setup.outside_images) {
        *images = outside::sample(images, most.get())?;
    }
    let pretrained = setup.pretrained.then(|| PretrainedNetwork::load(&setup.network)).transpose()?;
    if let Some(encoder @ PretrainedNetwork { kind: PretrainedKind::Transformer(config), .. }) = &pretrained {
        return frozen::train(run, sets, encoder, *config);
    }
    let Sets { classes, train, held, outside, others, pool } = sets;
    let Splits { train, calibration } = setup.split(train, run.seed)?;

    let pipeline = Pipeline::new(setup, pretrained, train.inputs())?;
    let augmentation = Augmentation::new(run.settings, &pipeline.inputs, train.examples());
    let fitted = run.fit(&Problem {
        model: &|seed| pipeline.network(classes.len(), seed, run.device),
        likelihood: LabelSmoothing(setup.label_smoothing.unwrap_or_default()),
        data: &*augmentation.of_training(train.clone(), run.seed),
        contexts: &|| contexts::sampler(run.settings, known_contexts, &train, pool, &augmentation),
    })?;

    let known = Known { train: &train, calibration: Some(&calibration) };
    let classifier = Classifier::new(run, fitted, pipeline.inputs.clone(), &known)?;
    let trial = Trial { held: &held, outside: outside.as_ref(), others: &others, calibration: Some(&calibration) };
    let scores = classification::score(&classifier, &trial, run.folder)?;
    if let Some(folder) = run.folder {
        let model = model_of(&classifier.fitted.ensemble, &pipeline, classes, &calibration);
        model.context("cannot save the model")?.write(folder.path("model"), true)?;
    }
    Ok((Box::new(move |images| classifier.classify(images)), scores))
}

fn model_of(
    ensemble: &Ensemble<ImageModel>,
    pipeline: &Pipeline,
    classes: &[&str],
    calibration: &Dataset<Images>,
) -> Result<fseb_predict::Model> {
    let Pipeline { pretrained, inputs, .. } = pipeline;
    let networks = ensemble.networks().collect::<Result<Vec<_>, _>>()?;
    let of_members = networks.chunks(networks.len() / ensemble.members().len());
    let networks = TrainedNetworks {
        config: pipeline.config(classes.len()),
        networks: of_members.flat_map(|draws| draws.iter().take(SAVED_DRAWS)).cloned().collect(),
        standardiser: &inputs.standardiser,
        pretrained: pretrained.as_ref().map(|(name, _)| name.clone()),
    };
    let calibration = calibration.with_inputs(inputs.resized(calibration.inputs().clone())?)?;
    networks.calibrate(classes.iter().map(|&class| class.into()).collect(), &calibration)
}
