//! The paper's Tables 1 and 4.

use anyhow::Result;
use fseb_data::{Images, Resample, Seed, Transform, to_grey};
use fseb_datasets::{Cifar, Mnist, Split};
use ndarray::s;
use rand::RngExt;

use super::{About, Experiment};
use crate::images::{self, Classifier, ImageSetup, SCALED_ECE, SCALED_NLL, Sets};
use crate::results::Scores;
use crate::run::Run;
use crate::settings::ScoreOn;
use crate::table::Column;

const CLASSES: &[&str] =
    &["T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"];

pub(super) const GREY_CIFAR: Column = Column::percent("grey_cifar_auroc", "AUROC grey CIFAR-10 %");
pub(super) const NOISE: Column = Column::percent("noise_auroc", "AUROC noise %");
const KMNIST: Column = Column::percent("kmnist_auroc", "AUROC KMNIST %");

pub(crate) struct FashionMnist;

impl Experiment for FashionMnist {
    const ABOUT: &About = &About {
        name: "fashion-mnist",
        text: "Ten classes of clothes (Xiao, Rasul and Vollgraf, 2017), as in Tables 1 and 4 of the paper. The outside \
            inputs are the handwritten digits of MNIST's test set (LeCun, Cortes and Burges), and apart from those the \
            test images of CIFAR-10 (Krizhevsky, 2009) in grey, and uniform noise. The kmnist contexts are the test \
            images of KMNIST (Clanuwat et al., 2018). A validation run is scored on a sixth of the training set, against \
            the enlarged 8×8 digits of Alpaydin and Kaynak. Scaled figures are after temperature scaling.",
        recipe: include_str!("../../recipes/fashion-mnist.toml"),
        columns: &[images::COLUMNS, &[GREY_CIFAR, NOISE, KMNIST, SCALED_NLL, SCALED_ECE]],
        published: &[
            ("Published PS-MAP", "none", &["93.8", "98.9", "0.26", "3.6", "94.9"]),
            ("Published FS-VI", "", &["94.1", "98.4", "0.24", "2.6", "98.0"]),
            ("Published FS-EB", "kmnist", &["94.1", "98.8", "0.19", "1.8", "99.9"]),
        ],
        figures: images::figures,
    };
    const CONTEXTS: &[&str] = &["kmnist", "scramble", "corrupt", "train"];
    type Setup = ImageSetup;
    type Plot = ();
    type Runs = Self;

    fn run(run: &Run<ImageSetup>) -> Result<(Vec<Scores>, ())> {
        let (setup, load) = (&run.settings.setup, |set: Mnist, split| set.load(split, run.store));
        let kmnist = || Ok(load(Mnist::Kuzushiji, Split::Test)?.inputs().clone());
        let (train, mut others) = (load(Mnist::Fashion, Split::Train)?, Vec::new());
        let (_, height, width, _) = train.inputs().dim();
        let ((train, held), outside) = match setup.score_on {
            ScoreOn::Test => {
                let (held, mut stream) = (load(Mnist::Fashion, Split::Test)?, Seed::new(0).stream("outside noise"));
                others.push((NOISE.key, Images::from_shape_simple_fn(held.inputs().raw_dim(), || stream.random())));
                if setup.grey_cifar {
                    let photos = to_grey(Cifar::Ten.load(Split::Test, run.store)?.inputs().clone());
                    others.push((GREY_CIFAR.key, Resample::Cubic([height, width]).apply(photos, run.seed)?));
                }
                ((train, held), load(Mnist::Digits, Split::Test)?.inputs().clone())
            }
            ScoreOn::Validation => {
                if !run.settings.context.contains("kmnist") {
                    others.push((KMNIST.key, kmnist()?));
                }
                (train.split_stratified(1.0 / 6.0, Seed::new(0))?, enlarged_digits([height, width])?)
            }
        };
        let sets = Sets { classes: CLASSES, train, held, outside, others, pool: &kmnist };
        Ok((vec![Classifier::train(run, sets, Self::CONTEXTS)?.1], ()))
    }
}

/// The embedded digits within a black margin of a seventh, as MNIST has.
fn enlarged_digits(sides: [usize; 2]) -> Result<Images> {
    let ([top, left], [tall, wide]) = (sides.map(|side| side / 7), sides.map(|side| side - side / 7 * 2));
    let digits = Resample::Cubic([tall, wide]).apply(fseb_datasets::digits()?.inputs().clone(), Seed::new(0))?;
    let mut framed = Images::zeros((digits.dim().0, sides[0], sides[1], 1));
    framed.slice_mut(s![.., top..top + tall, left..left + wide, ..]).assign(&digits);
    Ok(framed)
}
