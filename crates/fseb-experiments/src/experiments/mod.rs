//! One module for each experiment.

mod ablation;
mod cifar_10;
mod cifar_10_c;
mod corrupted;
mod digits;
mod fashion_mnist;
mod on_cifar_10;
mod own_images;
mod own_table;
mod regression_1d;
mod two_moons;
mod uci;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use ablation::Ablation;
pub(crate) use cifar_10::Cifar10;
pub(crate) use cifar_10_c::{Cifar10C, by_corruption};
pub(crate) use digits::Digits;
pub(crate) use fashion_mnist::FashionMnist;
pub(crate) use on_cifar_10::{Cifar10Quarter, Cifar10Small, Kernel, KernelTransfer, Transfer};
pub(crate) use own_images::OwnImages;
pub(crate) use own_table::{Own, OwnNumbers};
pub(crate) use regression_1d::Regression1d;
pub(crate) use two_moons::TwoMoons;
pub(crate) use uci::Uci;

use crate::captioned::Captioned;
use crate::contexts::TableContexts;
use crate::lines::Line;
use crate::results::{Row, Scores};
use crate::run::Run;
use crate::table::{Column, Published};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Name {
    TwoMoons,
    Digits,
    #[value(name = "regression-1d")]
    Regression1d,
    Uci,
    FashionMnist,
    Ablation,
    #[value(name = "cifar-10")]
    Cifar10,
    #[value(name = "cifar-10-c")]
    Cifar10C,
    #[value(name = "cifar-10-small")]
    Cifar10Small,
    #[value(name = "cifar-10-quarter")]
    Cifar10Quarter,
    Transfer,
    Kernel,
    KernelTransfer,
    Own,
    // The data decides whether `own` means one of the next two. A recipe can extend them by name.
    #[value(hide = true)]
    OwnNumbers,
    #[value(hide = true)]
    OwnImages,
}

/// Calls a function that is generic over the [`Experiment`], with the one of this [`Name`].
macro_rules! with_experiment {
    ($name:expr, $function:ident $arguments:tt) => {
        with_experiment!(
            $name, $function $arguments,
            TwoMoons Digits Regression1d Uci FashionMnist Ablation Cifar10 Cifar10C Cifar10Small Cifar10Quarter Transfer
            Kernel KernelTransfer Own OwnNumbers OwnImages
        )
    };
    ($name:expr, $function:ident $arguments:tt, $($experiment:ident)+) => {
        match $name {
            $($crate::experiments::Name::$experiment => $function::<$crate::experiments::$experiment> $arguments,)+
        }
    };
}
pub(crate) use with_experiment;

impl Name {
    pub(crate) fn about(self) -> &'static About {
        fn about<E: Experiment>() -> &'static About {
            E::ABOUT
        }
        with_experiment!(self, about())
    }
}

/// How an experiment is presented.
pub(crate) struct About {
    pub name: &'static str,
    /// The first paragraph of its report.
    pub text: &'static str,
    pub recipe: &'static str,
    /// In groups, which the manual shows as tables of their own.
    pub columns: &'static [&'static [Column]],
    pub published: &'static [Published],
    /// The figures that need nothing but `results.json`.
    pub figures: fn(&[Line]) -> Vec<Captioned>,
}

impl About {
    /// For what an experiment does not have.
    pub(crate) const NONE: Self =
        Self { name: "", text: "", recipe: "", columns: &[], published: &[], figures: |_| Vec::new() };
}

pub(crate) trait Experiment: 'static {
    const ABOUT: &About;
    /// The samplers that its recipes can name.
    const CONTEXTS: &[&str] = TableContexts::NAMES;
    /// The `[setup]` of its recipe.
    type Setup: Serialize + DeserializeOwned;
    /// What a run keeps in its folder for figures.
    type Plot: Serialize + DeserializeOwned;
    /// The experiment whose runs it shows: itself, as a rule.
    type Runs: Experiment<Setup = Self::Setup>;

    /// The scores of each data set and split.
    fn run(run: &Run<Self::Setup>) -> Result<(Vec<Scores>, Self::Plot)>;

    /// Its rows, from those of [`Runs`](Self::Runs).
    fn rows(rows: Vec<Row>) -> Result<Vec<Row>> {
        Ok(rows)
    }

    /// From the first seed of each line, with the line's title.
    fn plots(_runs: &[(String, Self::Plot)]) -> Vec<Captioned> {
        Vec::new()
    }
}
