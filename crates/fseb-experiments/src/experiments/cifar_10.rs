//! The paper's Tables 2 and 4.

use anyhow::Result;
use fseb_data::Seed;
use fseb_datasets::{Cifar, Cifar10Point1, Split, Svhn};

use super::{About, Experiment, cifar_10_c};
use crate::images::{self, Classifier, ImageSetup, SCALED_ECE, SCALED_NLL, Sets, outside};
use crate::results::Scores;
use crate::run::Run;
use crate::settings::ScoreOn;
use crate::table::Column;

const CLASSES: &[&str] = &["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"];
/// The classes of CIFAR-100 from this one on are never contexts, and are the outside images of a validation run.
const FIRST_KEPT_OUT: usize = 80;

const NEW_TEST: Column = Column::percent("cifar_10_1_accuracy", "Accuracy CIFAR-10.1 %");
const DIGITS: Column = Column::percent("digits_auroc", "AUROC coloured digits %");
pub(super) const COLUMNS: &[&[Column]] =
    &[images::COLUMNS, &[SCALED_NLL, SCALED_ECE, NEW_TEST, DIGITS], cifar_10_c::MEANS];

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
        figures: images::figures,
    };
    const CONTEXTS: &[&str] = &["cifar-100", "scramble", "corrupt", "train"];
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        let (setup, store) = (&run.settings.setup, run.store);
        let hundred = |kept_out: bool| -> Result<_> {
            let all = Cifar::Hundred.load(Split::Train, store)?;
            Ok(all.filter_classes(|class| (class >= FIRST_KEPT_OUT) == kept_out)?.inputs().clone())
        };
        let train = Cifar::Ten.load(Split::Train, store)?;
        let mut others = Vec::new();
        let ((train, held), outside) = match setup.score_on {
            ScoreOn::Test => ((train, Cifar::Ten.load(Split::Test, store)?), Svhn.load(store)?.inputs().clone()),
            ScoreOn::Validation => {
                let kept_out = hundred(true)?;
                others.push((DIGITS.key, outside::coloured_digits(&kept_out)?));
                ({ train }.split_stratified(0.1, Seed::new(0))?, kept_out)
            }
        };
        let sets = Sets { classes: CLASSES, train, held: held.clone(), outside, others, pool: &|| hundred(false) };
        let (classifier, mut scores) = Classifier::train(run, sets, Self::CONTEXTS)?;

        scores.extend(cifar_10_c::score(run, &classifier, &held)?);
        if setup.score_on == ScoreOn::Test && Cifar10Point1.files().iter().all(|file| store.find(file).is_some()) {
            let new = Cifar10Point1.load(store)?;
            let accuracy = classifier.classify(new.inputs())?.predictions.against(new.targets())?.accuracy();
            scores.insert(NEW_TEST.key.into(), accuracy.into());
        }
        Ok((vec![scores], ()))
    }
}
