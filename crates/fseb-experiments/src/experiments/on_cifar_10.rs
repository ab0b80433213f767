//! The experiments that differ from `cifar-10` only in their recipes, and in how they are presented.

use anyhow::Result;

use super::cifar_10::{DIGITS, NEAR};
use super::{About, Cifar10, Experiment, cifar_10, corrupted};
use crate::classification::{self, ACCURACY, AUROC, ECE, NLL, SELECTIVE_AUC};
use crate::images::ImageSetup;
use crate::results::Scores;
use crate::run::{AUTOMATIC_SCALE, KERNEL_TRACE, Run};
use crate::table::Column;

pub(crate) trait OnCifar10: 'static {
    const ABOUT: &About;
}

impl<E: OnCifar10> Experiment for E {
    const ABOUT: &About = <E as OnCifar10>::ABOUT;
    const CONTEXTS: &[&str] = Cifar10::CONTEXTS;
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        Cifar10::run(run)
    }
}

/// A tenth of CIFAR-10, where the authors' logs show their clearest gain.
pub(crate) struct Cifar10Small;

const TRAINING_COST: Column = Column::number("train_cpu_seconds", "Training, processor s", 0);
const PREDICTING_COST: Column = Column::number("predict_cpu_seconds", "Predicting 1,000, processor s", 2);

impl OnCifar10 for Cifar10Small {
    const ABOUT: &About = &About {
        name: "cifar-10-small",
        text: "The CIFAR-10 experiment with a tenth of its training images, which each seed draws anew. Of the classes of \
            CIFAR-100, the first 60 are contexts, the next 20 are the near outside set, and the last 20 are the outside set \
            of a validation run. The logged figures are the authors' (activatedgeek/function-space-map, all_subset.csv). A \
            temperature is fitted on 1,000 further images.",
        recipe: include_str!("../../recipes/cifar-10-small.toml"),
        columns: &[
            &[ACCURACY, SELECTIVE_AUC, NLL, ECE, AUROC, NEAR, DIGITS, TRAINING_COST, PREDICTING_COST],
            corrupted::MEANS,
        ],
        published: &[
            ("Logged PS-MAP", "none", &["72.7", "89.9", "1.36", "19.7", "66.2"]),
            ("Logged FS-EB", "", &["78.3", "93.2", "0.83", "11.1", "95.9"]),
        ],
        figures: classification::figures,
    };
}

/// The paper's claim about corruption, in its authors' conditions.
pub(crate) struct Cifar10Quarter;

impl OnCifar10 for Cifar10Quarter {
    const ABOUT: &About = &About {
        name: "cifar-10-quarter",
        text: "A quarter of CIFAR-10, in the conditions under which the paper finds a gain on corrupted images: no AugMix, \
            the authors' contexts and kernel, and enough epochs to make ordinary training overconfident. The logged figures \
            are the authors' (activatedgeek/function-space-map, all_subset.csv).",
        recipe: include_str!("../../recipes/cifar-10-quarter.toml"),
        columns: &[classification::COLUMNS, corrupted::MEANS],
        published: &[
            ("Logged PS-MAP", "none", &["87.1", "97.1", "0.54", "7.9", "74.8"]),
            ("Logged FS-EB", "", &["87.6", "97.2", "0.47", "6.0", "99.6"]),
        ],
        figures: classification::figures,
    };
}

/// The paper's Table 3.
pub(crate) struct Transfer;

impl OnCifar10 for Transfer {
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
        figures: classification::figures,
    };
}

const KERNEL_COLUMNS: &[&[Column]] = &[&[ACCURACY, NLL, ECE, AUROC, DIGITS, AUTOMATIC_SCALE, KERNEL_TRACE]];

/// What the kernel of a random network adds.
pub(crate) struct Kernel;

impl OnCifar10 for Kernel {
    const ABOUT: &About = &About {
        name: "kernel",
        text: "The experiment on a tenth of CIFAR-10, with three scales of the kernel. The scores are on validation images, \
            and the outside sets are 20 classes of CIFAR-100 and coloured digits.",
        recipe: include_str!("../../recipes/kernel.toml"),
        columns: KERNEL_COLUMNS,
        ..About::NONE
    };
}

/// What the kernel of a pretrained network adds.
pub(crate) struct KernelTransfer;

impl OnCifar10 for KernelTransfer {
    const ABOUT: &About = &About {
        name: "kernel-transfer",
        text: "A short transfer of ResNet-18 to few images of CIFAR-10, with three scales of the kernel. The scores are on \
            validation images, and the outside sets are 20 classes of CIFAR-100 and coloured digits.",
        recipe: include_str!("../../recipes/kernel-transfer.toml"),
        columns: KERNEL_COLUMNS,
        ..About::NONE
    };
}
