//! Making a model that `fseb` can load from the networks of an experiment.

use anyhow::{Context, Result, ensure};
use fseb_data::{Dataset, Images, Rows, Source, Standardiser};
use fseb_decide::{AnyTask, Calibration, Distributions, Uncalibrated, UncertaintyRule};
use fseb_inputs::{Encoding, Preprocessing};
use fseb_models::{ImageModel, ImageModelConfig, NetworkSpec, Weights};
use fseb_objectives::device_of;
use fseb_predict::{Ensemble, EnsembleSpec, Inputs, Manifest, Model, Purpose, SavedModel, outputs};

/// Networks whose probabilities are to be averaged.
pub(super) struct TrainedNetworks<'a> {
    pub config: ImageModelConfig,
    pub networks: Vec<ImageModel>,
    /// This turns pixels in `[0, 1]` into their inputs.
    pub standardiser: &'a Standardiser,
    /// The name of the weights that they began with, if they had any.
    pub pretrained: Option<String>,
}

impl TrainedNetworks<'_> {
    /// Makes a model that abstains by entropy alone, since it has no detector.
    ///
    /// `held_out` sets its temperature, prediction sets and threshold. Its images are in `[0, 1]` and of the size that the
    /// networks take, and must not have been trained on.
    pub(super) fn calibrate(self, classes: Vec<String>, held_out: &Dataset<Images>) -> Result<Model> {
        let images = held_out.inputs();
        let preprocessing = self.preprocessing_for(images)?;
        let device = device_of(self.networks.first().context("there is no network to save")?)?;
        let task = AnyTask::classify(classes);

        // The networks are the draws of a single member, so they share its temperature of 1.
        let single =
            EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Pixels, NetworkSpec::Image(self.config));
        let spec = EnsembleSpec { draws: self.networks.len(), ..single };
        let mut weights = Weights::default();
        Ensemble { spec: spec.clone(), members: vec![self.networks] }.add_weights_to(&mut weights)?;
        let ensemble = Ensemble::<ImageModel>::load(&spec, &weights, &device.clone().without_autodiff())?;

        let mut distributions = Distributions::zeros((0, task.outputs()));
        for batch in Vec::from_iter(0..images.row_count()).chunks(preprocessing.batch_size()) {
            let inputs = preprocessing.standardise(images.take_rows(batch)?);
            distributions = distributions.chain_rows(ensemble.predict(&task, |network| outputs(network, &inputs))?)?;
        }
        let truths: Vec<_> = held_out.targets().iter().map(|&class| class as f64).collect();
        let calibration =
            Calibration::fit(&task, &Uncalibrated::new(distributions), &truths, UncertaintyRule::default())?;

        let mut manifest = Manifest::new(task, Inputs::Photos(preprocessing), vec![spec]);
        manifest.pretrained = self.pretrained;
        let note = format!("trained by other means, and calibrated on {} images", held_out.examples());
        manifest.summary.notes.push(note.into());
        Ok(SavedModel::new(manifest, fseb_decide::Calibrated::new(calibration, None), weights).build(&device)?)
    }

    fn preprocessing_for(&self, images: &Images) -> Result<Preprocessing> {
        let (_, height, width, channels) = images.dim();
        let preprocessing = Preprocessing {
            side: u32::try_from(height)?,
            mean: self.standardiser.mean().iter().map(|&mean| mean as f32).collect(),
            std: self.standardiser.std().iter().map(|&std| std as f32).collect(),
        };
        ensure!(
            preprocessing.is_valid() && preprocessing.shape() == [height, width, channels],
            "images of {height}×{width}×{channels} are no square photos that a model can take"
        );
        Ok(preprocessing)
    }
}
