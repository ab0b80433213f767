//! Context points for images.

use anyhow::Result;
use fseb_context::{Pool, Sampler, corrupted, scrambled, shuffled};
use fseb_data::{Dataset, Distort, Images, PaperDistort, Rows, Seed, Transform};
use fseb_datasets::Corruption;

use super::ImageSetup;
use super::augmentation::Augmentation;
use super::setup::Distortion;
use crate::contexts::Boxed;
use crate::contexts::mixture;
use crate::settings::Settings;

/// The most images that are taken from another data set, as in the paper.
const POOL: usize = 10_000;

/// `train`, `corrupt`, `scramble` and `shuffle` come from the training images, and any other name from `pool`.
pub(super) fn sampler(
    settings: &Settings<ImageSetup>,
    known: &[&str],
    train: &Dataset<Images>,
    pool: &dyn Fn() -> Result<Images>,
    augmentation: &Augmentation,
) -> Result<Boxed<Images>> {
    let (setup, inputs) = (&settings.setup, &augmentation.inputs);
    let are_unchanged =
        setup.distort_contexts == Distortion::Strong(false) && setup.augmix.is_none() && !inputs.resizes();
    mixture(&settings.context, known, |name| {
        let raw: Boxed<Images> = match name {
            "train" => Box::new(Pool::shared(train.shared_inputs())?),
            "corrupt" => Box::new(corrupted(train.shared_inputs())?),
            "scramble" => Box::new(scrambled(train.shared_inputs())?),
            "shuffle" => Box::new(shuffled(train.shared_inputs())?),
            _ => {
                let images = limited(&pool()?)?;
                if are_unchanged {
                    // Points that leave a pool unchanged go through the prior only once.
                    return Ok(Box::new(Pool::new(inputs.apply(images, Seed::new(0))?)?));
                }
                Box::new(Pool::new(images)?)
            }
        };
        let (mixing, resizing) = (augmentation.clone(), augmentation.clone());
        let augmented: Boxed<Images> = match setup.augmix {
            Some(_) => Box::new(raw.then(move |images, seed| mixing.mixed(images, seed))),
            None => raw,
        };
        let distorted: Boxed<Images> = match setup.distort_contexts {
            Distortion::Strong(false) => augmented,
            Distortion::Strong(true) => Box::new(augmented.then(Distort::new())),
            Distortion::Paper => Box::new(augmented.then(PaperDistort::new())),
        };
        Ok(Box::new(distorted.then(move |images, seed| resizing.resized_inputs(images, seed))))
    })
}

/// As many of these images as a pool of context points takes.
pub(super) fn limited(images: &Images) -> Result<Images> {
    Ok(images.take_rows(&Vec::from_iter(0..images.row_count().min(POOL)))?)
}

/// The corruptions of CIFAR-10-C whose like the context points of these settings have too.
pub(crate) fn corruptions_among(settings: &Settings<ImageSetup>) -> &'static [Corruption] {
    use Corruption::{Brightness, Contrast, DefocusBlur, GaussianBlur, Saturate};
    match settings.setup.distort_contexts {
        _ if !settings.method.has_contexts() => &[],
        Distortion::Strong(true) => &[GaussianBlur, DefocusBlur, Contrast, Brightness, Saturate],
        Distortion::Paper => &[GaussianBlur, DefocusBlur, Contrast, Brightness],
        _ if settings.context.contains("corrupt") => &[Contrast, Brightness],
        _ if settings.context.contains("scramble") => &[Brightness],
        _ => &[],
    }
}
