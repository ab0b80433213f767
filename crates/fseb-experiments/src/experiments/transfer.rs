//! The paper's Table 3.

use anyhow::Result;

use super::{About, Cifar10, Experiment, cifar_10};
use crate::images::{self, ImageSetup};
use crate::results::Scores;
use crate::run::Run;

pub(crate) struct Transfer;

impl Experiment for Transfer {
    const ABOUT: &About = &About {
        name: "transfer",
        text: "A ResNet-18 that was trained on ImageNet, fine-tuned on enlarged CIFAR-10, as in Table 3 of the paper. Its \
            frozen copy is the prior. The data and the contexts are those of the CIFAR-10 experiment.",
        recipe: include_str!("../../recipes/transfer.toml"),
        columns: cifar_10::COLUMNS,
        published: &[
            ("Published PS-MAP", "none", &["96.2", "99.6", "0.13", "3.2", "96.3"]),
            ("Published FS-EB", "", &["96.2", "99.6", "0.11", "1.3", "98.9"]),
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
