//! A tenth of CIFAR-10, where the authors' logs show their clearest gain.

use anyhow::Result;

use super::{About, Cifar10, Experiment, cifar_10};
use crate::images::{self, ImageSetup};
use crate::results::Scores;
use crate::run::Run;

pub(crate) struct Cifar10Small;

impl Experiment for Cifar10Small {
    const ABOUT: &About = &About {
        name: "cifar-10-small",
        text: "The CIFAR-10 experiment with a tenth of its training images, which each seed draws anew. The contexts and \
            the outside inputs are the same. The logged figures are the authors' (activatedgeek/function-space-map, \
            all_subset.csv). Scaled figures are after temperature scaling on 1,000 further images, so the first line of \
            our own also holds the baseline of that name.",
        recipe: include_str!("../../recipes/cifar-10-small.toml"),
        columns: cifar_10::COLUMNS,
        published: &[
            ("Logged PS-MAP", "none", &["72.7", "89.9", "1.36", "19.7", "66.2"]),
            ("Logged FS-EB", "", &["78.3", "93.2", "0.83", "11.1", "95.9"]),
        ],
        figures: images::figures,
    };
    const CONTEXTS: &[&str] = Cifar10::CONTEXTS;
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        Cifar10::run(run)
    }
}
