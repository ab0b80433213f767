//! The paper's Tables 2 and 4.

use std::ops::Range;

use anyhow::Result;
use fseb_data::Seed;
use fseb_datasets::{Cifar, Cifar10Point1, Split, Svhn};

use super::{About, Experiment, corrupted};
use crate::classification::{self, SCALED_ECE, SCALED_NLL};
use crate::images::{self, ImageSetup, Sets, outside};
use crate::results::Scores;
use crate::run::Run;
use crate::settings::ScoreOn;
use crate::table::Column;

const CLASSES: &[&str] = &["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"];
/// These classes of CIFAR-100 are never contexts, and are the outside images of a validation run.
const FOR_VALIDATION: Range<usize> = 80..100;
/// Nor are these, if the run has a near outside set.
const NEAR_OUTSIDE: Range<usize> = 60..80;

const NEW_TEST: Column = Column::percent("cifar_10_1_accuracy", "Accuracy CIFAR-10.1 %");
pub(super) const NEAR: Column = Column::percent("near_auroc", "AUROC near %");
pub(super) const DIGITS: Column = Column::percent("digits_auroc", "AUROC coloured digits %");
pub(super) const COLUMNS: &[&[Column]] =
    &[classification::COLUMNS, &[NEAR, SCALED_NLL, SCALED_ECE, NEW_TEST, DIGITS], corrupted::MEANS];

pub(crate) struct Cifar10;

impl Experiment for Cifar10 {
    const ABOUT: &About = &About {
        name: "cifar-10",
        text: "Ten classes of small photos (Krizhevsky, 2009), as in Tables 2 and 4 of the paper. The outside inputs are \
            the test digits of SVHN (Netzer et al., 2011). The cifar-100 contexts are training images of the first 80 \
            classes of CIFAR-100. A validation run is scored on a tenth of the training set, against the other 20 \
            and against coloured digits. Scaled figures are after temperature scaling. The published figures are from \
            the authors' poster, whose Table 2 repeats its FashionMNIST table and so may be a misprint. The logged ones \
            are from their ablation of contexts (activatedgeek/function-space-map, all_ctx.csv).",
        recipe: include_str!("../../recipes/cifar-10.toml"),
        columns: COLUMNS,
        published: &[
            ("Published PS-MAP", "none", &["93.8", "98.9", "0.26", "3.6", "93.0"]),
            ("Published FS-VI", "", &["", "", "", "", "99.0"]),
            ("Published FS-EB", "cifar-100", &["94.1", "98.8", "0.19", "1.8", "99.4"]),
            ("Logged FS-EB", "", &["94.9", "99.3", "0.19", "1.3", "99.9"]),
        ],
        figures: classification::figures,
    };
    const CONTEXTS: &[&str] = &["cifar-100", "scramble", "corrupt", "train"];
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        let (setup, store) = (&run.settings.setup, run.store);
        let hundred = |classes: Range<usize>| -> Result<_> {
            let all = Cifar::Hundred.load(Split::Train, store)?;
            Ok(all.filter_classes(|class| classes.contains(&class))?.inputs().clone())
        };
        let train = Cifar::Ten.load(Split::Train, store)?;
        let mut others = Vec::new();
        let ((train, held), outside) = match setup.score_on {
            ScoreOn::Test => {
                if setup.near_outside {
                    others.push((NEAR.key, hundred(NEAR_OUTSIDE)?));
                }
                ((train, Cifar::Ten.load(Split::Test, store)?), Svhn.load(store)?.inputs().clone())
            }
            ScoreOn::Validation => {
                let kept_out = hundred(FOR_VALIDATION)?;
                others.push((DIGITS.key, outside::coloured_digits(&kept_out)?));
                ({ train }.split_stratified(0.1, Seed::new(0))?, kept_out)
            }
        };
        let pool = &|| hundred(0..if setup.near_outside { NEAR_OUTSIDE.start } else { FOR_VALIDATION.start });
        let sets = Sets { classes: CLASSES, train, held: held.clone(), outside: Some(outside), others, pool };
        let (classify, mut scores) = images::train(run, sets, Self::CONTEXTS)?;

        scores.extend(corrupted::score(run, &classify, &held)?);
        if setup.score_on == ScoreOn::Test && Cifar10Point1.files().iter().all(|file| store.find(file).is_some()) {
            let new = Cifar10Point1.load(store)?;
            let accuracy = classify(new.inputs())?.predictions.against(new.targets())?.accuracy();
            scores.insert(NEW_TEST.key.into(), accuracy.into());
        }
        Ok((vec![scores], ()))
    }
}
