//! Context points for images.

use anyhow::Result;
use fseb_context::{Pool, Sampler, corrupted, scrambled};
use fseb_data::{Dataset, Distort, Images, Rows, Seed, Transform};
use fseb_datasets::Corruption;

use super::ImageSetup;
use super::pipeline::Inputs;
use crate::contexts::mixture;
use crate::run::Boxed;
use crate::settings::Settings;

/// The most images that are taken from another data set, as in the paper.
const POOL: usize = 10_000;

/// `train`, `corrupt` and `scramble` come from the training images, and any other name from `pool`.
pub(super) fn sampler(
    settings: &Settings<ImageSetup>,
    known: &[&str],
    train: &Dataset<Images>,
    pool: &dyn Fn() -> Result<Images>,
    inputs: &Inputs,
) -> Result<Boxed<Images>> {
    let distort = settings.setup.distort_contexts;
    mixture(&settings.context, known, |name| {
        let raw: Boxed<Images> = match name {
            "train" => Box::new(Pool::shared(train.shared_inputs())?),
            "corrupt" => Box::new(corrupted(train.shared_inputs())?),
            "scramble" => Box::new(scrambled(train.shared_inputs())?),
            _ => {
                let images = pool()?;
                let images = images.take_rows(&Vec::from_iter(0..images.row_count().min(POOL)))?;
                if !distort && !inputs.resizes() {
                    // Points that leave a pool unchanged go through the prior only once.
                    return Ok(Box::new(Pool::new(inputs.apply(images, Seed::new(0))?)?));
                }
                Box::new(Pool::new(images)?)
            }
        };
        let raw: Boxed<Images> = if distort { Box::new(raw.then(Distort::new())) } else { raw };
        Ok(Box::new(raw.then(inputs.clone())))
    })
}

/// The corruptions of CIFAR-10-C whose like the context points of these settings have too.
pub(crate) fn corruptions_among(settings: &Settings<ImageSetup>) -> &'static [Corruption] {
    match &settings.context {
        _ if !settings.method.has_contexts() => &[],
        _ if settings.setup.distort_contexts => {
            &[Corruption::GaussianBlur, Corruption::Contrast, Corruption::Brightness]
        }
        context if context.contains("corrupt") => &[Corruption::Contrast, Corruption::Brightness],
        context if context.contains("scramble") => &[Corruption::Brightness],
        _ => &[],
    }
}
