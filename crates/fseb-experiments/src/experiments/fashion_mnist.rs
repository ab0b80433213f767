//! The paper's Tables 1 and 4.

use anyhow::Result;
use fseb_data::{Images, Seed};
use fseb_datasets::{Cifar, Mnist, Split, Svhn};

use super::{About, Experiment};
use crate::classification::{self, SCALED_ECE, SCALED_NLL};
use crate::images::{self, ImageSetup, Sets, outside};
use crate::results::Scores;
use crate::run::Run;
use crate::settings::ScoreOn;
use crate::table::Column;

const CLASSES: &[&str] =
    &["T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"];

pub(super) const GREY_CIFAR: Column = Column::percent("grey_cifar_auroc", "AUROC grey CIFAR-10 %");
pub(super) const NOISE: Column = Column::percent("noise_auroc", "AUROC noise %");
const GREY_SVHN: Column = Column::percent("grey_svhn_auroc", "AUROC grey SVHN %");
const KMNIST: Column = Column::percent("kmnist_auroc", "AUROC KMNIST %");

pub(crate) struct FashionMnist;

impl Experiment for FashionMnist {
    const ABOUT: &About = &About {
        name: "fashion-mnist",
        text: "Ten classes of clothes (Xiao, Rasul and Vollgraf, 2017), as in Tables 1 and 4 of the paper. The outside \
            inputs are the handwritten digits of MNIST's test set (LeCun, Cortes and Burges), and apart from those the \
            test images of CIFAR-10 (Krizhevsky, 2009) and SVHN (Netzer et al., 2011) in grey, and uniform noise. The \
            kmnist contexts are the test images of KMNIST (Clanuwat et al., 2018). A validation run is scored on a sixth \
            of the training set, against the enlarged 8×8 digits of Alpaydin and Kaynak, training images of CIFAR-10 and \
            other noise. Scaled figures are after temperature scaling.",
        recipe: include_str!("../../recipes/fashion-mnist.toml"),
        columns: &[classification::COLUMNS, &[GREY_CIFAR, NOISE, GREY_SVHN, KMNIST, SCALED_NLL, SCALED_ECE]],
        published: &[
            ("Published PS-MAP", "none", &["93.8", "98.9", "0.26", "3.6", "94.9"]),
            ("Published FS-VI", "", &["94.1", "98.4", "0.24", "2.6", "98.0"]),
            ("Published FS-EB", "kmnist", &["94.1", "98.8", "0.19", "1.8", "99.9"]),
        ],
        figures: classification::figures,
    };
    const CONTEXTS: &[&str] = &["kmnist", "scramble", "shuffle", "corrupt", "train"];
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        let setup = &run.settings.setup;
        let load = |set: Mnist, split| set.load(split, run.store);
        let kmnist = || Ok(load(Mnist::Kuzushiji, Split::Test)?.inputs().clone());
        let train = load(Mnist::Fashion, Split::Train)?;
        let (_, height, width, _) = train.inputs().dim();
        let grey = |photos: &Images| outside::grey(photos, [height, width]);

        let mut others = Vec::new();
        let ((train, held), outside) = match setup.score_on {
            ScoreOn::Test => {
                let held = load(Mnist::Fashion, Split::Test)?;
                others.push((NOISE.key, outside::noise_like(held.inputs(), Seed::new(0))));
                if setup.grey_cifar {
                    others.push((GREY_CIFAR.key, grey(Cifar::Ten.load(Split::Test, run.store)?.inputs())?));
                }
                if setup.grey_svhn {
                    others.push((GREY_SVHN.key, grey(Svhn.load(run.store)?.inputs())?));
                }
                ((train, held), load(Mnist::Digits, Split::Test)?.inputs().clone())
            }
            ScoreOn::Validation => {
                let (train, held) = train.split_stratified(1.0 / 6.0, Seed::new(0))?;
                others.push((NOISE.key, outside::noise_like(held.inputs(), Seed::new(1))));
                if setup.grey_cifar {
                    let (_, photos) = Cifar::Ten.load(Split::Train, run.store)?.split(0.1, Seed::new(0))?;
                    others.push((GREY_CIFAR.key, grey(photos.inputs())?));
                }
                if !run.settings.context.contains("kmnist") {
                    others.push((KMNIST.key, kmnist()?));
                }
                ((train, held), outside::enlarged_digits([height, width])?)
            }
        };
        let sets = Sets { classes: CLASSES, train, held, outside: Some(outside), others, pool: &kmnist };
        Ok((vec![images::train(run, sets, Self::CONTEXTS)?.1], ()))
    }
}
