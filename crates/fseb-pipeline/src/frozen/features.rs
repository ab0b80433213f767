//! The standardised features of a data set, and the detector that is trained on them.

use std::sync::Arc;

use fseb_context::{Mixture, Pool, Sampler, ShuffledColumns};
use fseb_data::{Rows, Seed};
use fseb_error::{Error, Result};
use fseb_folds::{FoldEnsemble, FoldTrainer, RecipeSettings, sampler_from_fn};
use fseb_inputs::Encoding;
use fseb_models::{Mlp, Weights};
use fseb_prepare::Labels;
use ndarray::{Array1, Array2, Axis, Ix2, s};
use rand::RngExt;

use super::blend::blend;
use super::training_neighbours::TrainingNeighbours;
use crate::detector::DetectorJob;

/// About this many examples at most lend their features to the shuffled context points.
const MOST_SHUFFLED: usize = 4000;

/// How many rows of each sort an encoded data set begins with. Any further rows are context points that were made from
/// the labelled examples.
pub(crate) struct RowCounts {
    pub labelled: usize,
    /// These follow the labelled rows. They are context points that have nothing to do with the data, such as noise.
    pub unrelated: usize,
}

pub(crate) struct Features {
    /// The standardised features of the labelled examples.
    pub labelled: Array2<f32>,
    /// The standardised features of the context points, the unrelated ones first.
    contexts: Arc<Array2<f32>>,
    unrelated: usize,
    /// The detector sees features relative to this point, halfway from the data to the unrelated context points. If the
    /// data lay around the origin, its examples would share no direction for the detector to learn.
    detector_origin: Array1<f32>,
    mean: Array1<f32>,
    /// All features share one scale, since scaling a nearly dead one would magnify its noise.
    std: f32,
}

impl Features {
    /// Standardises the features of every row by those of the `training` rows.
    pub(crate) fn new(mut all: Array2<f32>, counts: RowCounts, training: &[usize]) -> Self {
        let width = all.ncols();
        let mean = mean_of_rows(&all, training);
        all -= &mean;
        let squares: f64 = training.iter().map(|&row| f64::from(all.row(row).pow2().sum())).sum();
        let std = (squares / (training.len() * width) as f64).sqrt().max(1e-6) as f32;
        all /= std;

        let RowCounts { labelled, unrelated } = counts;
        let contexts = Arc::new(all.slice(s![labelled.., ..]).to_owned());
        let detector_origin = contexts.slice(s![..unrelated, ..]).sum_axis(Axis(0)) / (2 * unrelated.max(1)) as f32;
        Self { labelled: all.slice_move(s![..labelled, ..]), contexts, unrelated, detector_origin, mean, std }
    }

    pub(crate) fn width(&self) -> usize {
        self.mean.len()
    }

    /// Standardises the features of further examples.
    pub(crate) fn standardise(&self, features: Array2<f32>) -> Array2<f32> {
        (features - &self.mean) / self.std
    }

    /// Undoes [`standardise`](Self::standardise).
    pub(crate) fn unstandardise(&self, standardised: Array2<f32>) -> Array2<f32> {
        standardised * self.std + &self.mean
    }

    /// The mean and the scale by which these features were standardised.
    pub(crate) fn standardisation(&self) -> (Array1<f32>, f32) {
        (self.mean.clone(), self.std)
    }

    /// Changes a linear head that takes features which were standardised as the `old` ones, to take these.
    pub(crate) fn adopt_head(&self, head: &Mlp, old: &Self) -> Result<Mlp> {
        self.standardised_head(&old.unstandardised_head(head)?)?.load_into(head.clone()).map_err(Error::other)
    }

    /// Keeps training examples as neighbours, which take the encoder's features as they are.
    pub(crate) fn neighbours(&self, trainer: &FoldTrainer) -> TrainingNeighbours {
        TrainingNeighbours::new(self.unstandardise(self.labelled.clone()).view(), self.mean.clone(), trainer)
    }

    /// Does as [`neighbours`](Self::neighbours), and keeps the means of any classes too.
    pub(crate) fn neighbours_and_means(&self, labels: &Labels, trainer: &FoldTrainer) -> Result<TrainingNeighbours> {
        let neighbours = self.neighbours(trainer);
        let classes: Option<Vec<_>> = labels.targets.iter().map(|target| target.class()).collect();
        let Some(classes) = classes else { return Ok(neighbours) };
        neighbours.with_class_means(self.unstandardise(self.labelled.clone()).view(), &classes, trainer.plan)
    }

    /// Turns standardised features into the inputs of the detector.
    pub(crate) fn for_detector(&self, standardised: Array2<f32>) -> Array2<f32> {
        standardised - &self.detector_origin
    }

    /// Samples the encoded context points, and the features of these rows, shuffled between them or summed in pairs. Those
    /// look like an example of no class in particular.
    pub(super) fn context_sampler(&self, rows: &[usize]) -> Result<Box<dyn Sampler<Array2<f32>>>> {
        let some_rows: Vec<_> = rows.iter().copied().step_by(rows.len() / MOST_SHUFFLED + 1).collect();
        let examples = Arc::new(self.labelled.take_rows(&some_rows)?);
        let mut mixture = Mixture::of(0.5, ShuffledColumns::new(examples.clone()).map_err(Error::other)?)
            .map_err(Error::other)?
            .and(0.5, blended_pairs(examples))
            .map_err(Error::other)?;
        if !self.contexts.is_empty() {
            mixture =
                mixture.and(1.0, Pool::shared(self.contexts.clone()).map_err(Error::other)?).map_err(Error::other)?;
        }
        Ok(Box::new(mixture))
    }

    /// Samples the usual context points, and as many examples that an older model knew.
    pub(super) fn with_known_rows(&self, known: &[usize]) -> Result<Box<dyn Sampler<Array2<f32>>>> {
        let examples = Pool::new(self.labelled.take_rows(known)?).map_err(Error::other)?;
        let mixture = Mixture::of(1.0, self.context_sampler(known)?).and_then(|mixture| mixture.and(1.0, examples));
        Ok(Box::new(mixture.map_err(Error::other)?))
    }

    /// Trains a detector against the unrelated context points alone. To tell a few examples from their own scrambled or
    /// shuffled copies, it would learn them by heart, and then find every new example as strange as noise.
    pub(crate) fn train_detector(&self, settings: &RecipeSettings, trainer: &FoldTrainer) -> Result<FoldEnsemble<Mlp>> {
        let unrelated = Pool::new(self.for_detector(self.contexts.slice(s![..self.unrelated, ..]).to_owned()))
            .map_err(Error::other)?;
        let job = DetectorJob {
            encoding: Encoding::Features,
            width: self.width(),
            // Features outnumber examples, and large steps would leave weights that no example has checked.
            learning_rate: 2e-4,
            familiar: &|rows| Ok(self.for_detector(self.labelled.take_rows(rows)?)),
            unfamiliar: &|_| Box::new(unrelated.clone()),
        };
        job.train(settings, trainer)
    }

    /// The weights of one of the detector's networks, changed to take the encoder's features as they are.
    pub(crate) fn unstandardised_detector(&self, network: &Mlp) -> Result<Weights> {
        self.unstandardised(network, "hidden.0", &(&self.detector_origin * self.std + &self.mean))
    }

    /// The weight and the bias of a linear head, changed to take the encoder's features as they are.
    pub(super) fn unstandardised_head(&self, head: &Mlp) -> Result<Weights> {
        Ok(self.unstandardised(head, "head", &self.mean)?.under("head."))
    }

    /// Undoes [`unstandardised_head`](Self::unstandardised_head), and gives the weights of a whole linear network.
    pub(super) fn standardised_head(&self, head: &Weights) -> Result<Weights> {
        let matrix = head.get("weight").and_then(|matrix| matrix.into_dimensionality::<Ix2>().ok());
        let (matrix, bias) = (matrix.filter(|matrix| matrix.ncols() == self.width()).zip(head.get("bias")))
            .ok_or_else(|| Error::Unfit("the old head does not fit its backbone".into()))?;
        let mut weights = Weights::default();
        weights.insert("head.bias", &bias + &matrix.dot(&self.mean));
        weights.insert("head.weight", (&matrix * self.std).into_dyn());
        Ok(weights)
    }

    /// Folds the scale and an `origin` into the first `layer` of a network.
    fn unstandardised(&self, network: &Mlp, layer: &str, origin: &Array1<f32>) -> Result<Weights> {
        let mut weights = Weights::of(network).map_err(Error::other)?;
        let matrix_name = format!("{layer}.weight");
        let bias_name = format!("{layer}.bias");
        let missing = || fseb_models::Error::MissingTensor(matrix_name.clone());
        let matrix = weights.get(&matrix_name).and_then(|matrix| matrix.into_dimensionality::<Ix2>().ok());
        let matrix = &matrix.ok_or_else(missing).map_err(Error::other)? / self.std;
        let bias =
            &weights.get(&bias_name).ok_or_else(missing).map_err(Error::other)? - &(&matrix * origin).sum_axis(Axis(1));
        weights.insert(bias_name, bias);
        weights.insert(matrix_name, matrix.into_dyn());
        Ok(weights)
    }
}

/// Averages the features of these rows. The mean of no rows is all zeros.
pub(crate) fn mean_of_rows(features: &Array2<f32>, rows: &[usize]) -> Array1<f32> {
    let sum = rows.iter().fold(Array1::zeros(features.ncols()), |sum, &row| sum + features.row(row));
    sum / rows.len().max(1) as f32
}

fn blended_pairs(examples: Arc<Array2<f32>>) -> Box<dyn Sampler<Array2<f32>>> {
    let rows: Vec<_> = (0..examples.nrows()).collect();
    sampler_from_fn(move |count, seed: Seed| {
        let mut stream = seed.stream("pairs");
        let firsts: Vec<_> = (0..count).map(|_| stream.random_range(0..rows.len())).collect();
        let mut sums = examples.take_rows(&firsts)?;
        sums.outer_iter_mut().for_each(|sum| blend(sum, examples.view(), &rows, &mut stream));
        Ok(sums)
    })
}
