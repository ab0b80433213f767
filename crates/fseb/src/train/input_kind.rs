//! What a kind of input, such as a table or photos, supplies to the pipeline.

use fseb_data::Seed;
use fseb_models::Weights;
use sha2::Sha256;

use super::calibration_fit::OutOfFold;
use super::folds::fold_ensemble::FoldResults;
use super::folds::trainer::FoldTrainer;
use super::hub::Source;
use super::labels::Labels;
use super::log::Log;
use super::report::examples::ExampleView;
use super::splits::SplitPlan;
use crate::calibration::{BySubset, FailedChecks, Uncalibrated, UncertaintyRule};
use crate::ensemble::{Ensemble, EnsembleSpec, FromSpec};
use crate::error::Result;
use crate::format::manifest::{Inputs, Summary};
use crate::inputs::encoder::EncoderSpec;
use crate::inputs::photo::table::PhotoColumns;
use crate::record::{Example, InputRecord};
use crate::task::Distributions;

/// Labelled data, as it was read.
pub(super) trait LabelledData {
    type Encoded: EncodedData;

    /// Decides which examples are held out.
    fn split(&self, seed: Seed, log: &Log) -> Result<SplitPlan>;

    /// Prepares the examples for the networks. Whatever this learns, it must learn from the plan's training rows.
    fn encode(self, plan: &SplitPlan, log: &Log) -> Result<Self::Encoded>;
}

/// Labelled data that networks can be trained on.
pub(super) trait EncodedData {
    /// The trained ensembles.
    type Networks;

    fn uncertainty_rule(&self) -> UncertaintyRule;

    fn labels(&self) -> &Labels;

    /// Digests everything about the data that changes the model. A training resumes only if this is the same.
    fn digest(&self, plan: &SplitPlan) -> Result<Sha256>;

    /// Computes the features of a frozen encoder, if there is one. If they show near-copies on both sides of a split, this
    /// returns a plan that keeps those together.
    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>>;

    /// Trains a predictor, and a detector if the method has context points.
    fn train(&self, trainer: &FoldTrainer) -> Result<Self::Networks>;

    /// The results of the ensemble that predicts the target.
    fn predictor(networks: &Self::Networks) -> &FoldResults;

    fn detector(networks: &Self::Networks) -> Option<&FoldResults>;

    /// Turns the detector's distributions into novelty scores, as the saved model will.
    fn novelty(distributions: &Distributions) -> Vec<f64>;

    /// How far each of these held-out rows is from its nearest training row, if the model measures that.
    fn distances(&self, networks: &Self::Networks, rows: &[usize]) -> Result<Option<Vec<f64>>>;

    /// Checks the values of the plan's held-out rows against those of training.
    fn check_held_out(&self, plan: &SplitPlan) -> Vec<FailedChecks>;

    /// Predicts every row of a cross-validation with each kind of subset of the members, if the members' scores are noisy
    /// enough for that to matter.
    fn predict_by_subsets(&self, _networks: &Self::Networks) -> Result<Option<BySubset<Uncalibrated>>> {
        Ok(None)
    }

    /// The loss of a linear model on each held-out row, if there is one to compare the networks with.
    fn linear_losses(&self, _trainer: &FoldTrainer) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// Ranks the columns by their importance, if the examples have columns.
    fn importance(&self, _networks: &Self::Networks, _trainer: &FoldTrainer) -> Result<Vec<(String, f64)>> {
        Ok(Vec::new())
    }

    /// Warns of held-out scores that are too good to be true.
    fn warn_of_perfect_scores(&self, _summary: &Summary, _log: &Log) {}

    /// Says where the example of this row came from.
    fn example(&self, row: usize) -> Example;

    /// Describes the inputs, for explanations and monitoring.
    fn input_record(&self, networks: &Self::Networks) -> InputRecord;

    /// Collects what the model needs of this kind of input.
    fn save(&self, networks: &Self::Networks, log: &Log) -> Result<SavedNetworks>;

    /// Corrupts some held-out examples in several ways, and predicts them for the report.
    fn corrupt(&self, networks: &Self::Networks, trainer: &FoldTrainer) -> Result<Vec<Corrupted>>;

    /// Says what is predicted from what, to follow "Predicting" in the report's title.
    fn title(&self) -> Result<String>;

    /// How the report shows single examples, given the importance of any columns.
    fn example_view(&self, importance: &[(String, f64)]) -> ExampleView<'_>;
}

/// The part of a saved model that depends on its kind of input.
pub(super) struct SavedNetworks {
    pub inputs: Inputs,
    /// The pretrained weights that the predictor began with, if it had any.
    pub pretrained: Option<Source>,
    pub photo_columns: Option<PhotoColumns>,
    pub encoder: Option<EncoderSpec>,
    pub ensembles: Vec<EnsembleSpec>,
    pub weights: Weights,
}

impl SavedNetworks {
    pub(super) fn new(inputs: Inputs) -> Self {
        let weights = Weights::default();
        Self { inputs, pretrained: None, photo_columns: None, encoder: None, ensembles: Vec::new(), weights }
    }

    pub(super) fn add(&mut self, ensemble: &Ensemble<impl FromSpec>) -> Result<()> {
        self.ensembles.push(ensemble.spec.clone());
        ensemble.add_weights_to(&mut self.weights)
    }
}

/// The predictions for held-out examples that were corrupted in one way.
pub(super) struct Corrupted {
    pub description: &'static str,
    pub outputs: OutOfFold,
}
