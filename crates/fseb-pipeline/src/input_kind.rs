//! What a kind of input, such as a table or photos, supplies to the pipeline.

use fseb_data::Seed;
use fseb_decide::{BySubset, Example, Forecasts, InputRecord, Summary, Uncalibrated, UncertaintyRule};
use fseb_error::Result;
use fseb_folds::{FoldResults, FoldTrainer};
use fseb_inputs::{Given, PhotoColumns};
use fseb_models::Weights;
use fseb_predict::{EncoderSpec, Ensemble, EnsembleSpec, FromSpec, Inputs};
use fseb_prepare::{Labels, Log, SplitPlan};
use fseb_report::ExampleView;
use sha2::Sha256;

use fseb_pretrained::Source;

/// Labelled data, as it was read.
pub(crate) trait LabelledData {
    type Encoded: EncodedData;

    /// Decides which examples are held out.
    fn split(&mut self, seed: Seed, log: &Log) -> Result<SplitPlan>;

    /// Prepares the examples for the networks. Whatever this learns, it must learn from the plan's training rows.
    fn encode(self, plan: &SplitPlan, log: &Log) -> Result<Self::Encoded>;
}

/// Labelled data that a model can be trained on.
pub(crate) trait EncodedData {
    /// What training makes. It may borrow the data.
    type Trained<'a>: Trained + Reported
    where
        Self: 'a;

    fn labels(&self) -> &Labels;

    /// The hash of each example's inputs, by which a model knows what it has seen.
    fn hashes(&self) -> Vec<u64>;

    /// The names of the groups that the user gave.
    fn group_names(&self) -> Vec<&str>;

    /// Digests everything about the data that changes the model. A training resumes only if this is the same.
    fn digest(&self, plan: &SplitPlan) -> Result<Sha256>;

    /// Computes the features of a frozen encoder, if there is one. If they show near-copies on both sides of a split, this
    /// returns a plan that keeps those together. An encoder that is to be fine-tuned is trained here, and the plan is then
    /// the one split that it was trained on.
    fn embed(&mut self, trainer: &FoldTrainer) -> Result<Option<SplitPlan>>;

    /// Trains a predictor, and a detector if the method has context points.
    fn train(&self, trainer: &FoldTrainer) -> Result<Self::Trained<'_>>;
}

/// What calibrating and saving need of the learners that were fitted on the folds.
pub(crate) trait Trained {
    /// The plan and the results of any networks for new keys.
    fn of_new_keys(&self) -> Option<(&SplitPlan, &FoldResults)> {
        None
    }

    /// The results of the learner that predicts the target, and then those of any other. Given predictions have none.
    fn results(&self) -> Vec<&FoldResults>;

    fn uncertainty_rule(&self) -> UncertaintyRule;

    /// The outputs for each of the plan's held-out rows, from the folds that held it out.
    fn out_of_fold(&self, plan: &SplitPlan) -> Result<Uncalibrated>;

    /// Predicts every row of a cross-validation with each kind of subset of the members, if the members' scores are noisy
    /// enough for that to matter.
    fn predict_by_subsets(&self) -> Result<Option<BySubset<Uncalibrated>>> {
        Ok(None)
    }

    /// The predictions for new keys and for later dates, if those differ from `usual`, which is the result of
    /// [`out_of_fold`](Self::out_of_fold).
    fn situations(&self, _plan: &SplitPlan, _usual: &Uncalibrated) -> Result<Situations<'_>> {
        Ok(Situations::default())
    }

    /// Says where the example of this row came from.
    fn example(&self, row: usize) -> Example;

    /// Collects what the model needs of this kind of input.
    fn save(&self, log: &Log) -> Result<SavedNetworks>;
}

/// What the summary and the report say that depends on the kind of input.
pub(crate) trait Reported {
    /// Says what is predicted from what, to follow "Predicting" in the report's title.
    fn title(&self) -> Result<String>;

    /// Compares the model with a simpler one, and ranks its columns, if it has any.
    fn compare(&self, _trainer: &FoldTrainer) -> Result<Comparisons> {
        Ok(Comparisons::default())
    }

    /// Warns of held-out scores that are too good to be true.
    fn warn_of_perfect_scores(&self, _summary: &Summary, _log: &Log) {}

    /// Corrupts some held-out examples in several ways, and predicts them.
    fn corrupt(&self, _trainer: &FoldTrainer) -> Result<Vec<Corrupted>> {
        Ok(Vec::new())
    }

    /// How the report shows the examples of these held-out rows, given the importance of any columns.
    fn example_view<'a>(&'a self, rows: &'a [usize], importance: &[(String, f64)]) -> ExampleView<'a>;
}

#[derive(Default)]
pub(crate) struct Situations<'a> {
    pub forecasts: Option<Forecasts>,
    pub new_keys: Option<NewKeyOutputs<'a>>,
}

/// The predictions of networks that did not train on the key of a row.
pub(crate) struct NewKeyOutputs<'a> {
    /// The columns of the key, in words.
    pub key: String,
    /// The column by which the user could hold the same rows out together.
    pub group_column: Option<&'a str>,
    /// Whether a new value is an unseen category, on which the model abstains in any case.
    pub is_unseen_category: bool,
    /// It keeps the rows of each value together.
    pub plan: &'a SplitPlan,
    /// The outputs for its held-out rows.
    pub outputs: Uncalibrated,
    pub forecasts: Option<Forecasts>,
}

#[derive(Default)]
pub(crate) struct Comparisons {
    /// The loss of a linear model on each held-out row.
    pub linear_losses: Option<Vec<f64>>,
    /// The columns, the most important first.
    pub importance: Vec<(String, f64)>,
}

/// The part of a saved model that depends on its kind of input.
pub(crate) struct SavedNetworks {
    pub inputs: Inputs,
    /// The pretrained weights that the predictor began with, if it had any.
    pub pretrained: Option<Source>,
    pub photo_columns: Option<PhotoColumns>,
    pub encoder: Option<EncoderSpec>,
    /// The form of another model's predictions, if they take the place of a predictor.
    pub given: Option<Given>,
    pub ensembles: Vec<EnsembleSpec>,
    pub weights: Weights,
    /// This describes the inputs, for explanations and monitoring.
    pub record: InputRecord,
}

impl SavedNetworks {
    pub(crate) fn new(inputs: Inputs, record: InputRecord) -> Self {
        let weights = Weights::default();
        Self {
            inputs,
            pretrained: None,
            photo_columns: None,
            encoder: None,
            given: None,
            ensembles: Vec::new(),
            weights,
            record,
        }
    }

    pub(crate) fn add(&mut self, ensemble: &Ensemble<impl FromSpec>) -> Result<()> {
        self.ensembles.push(ensemble.spec.clone());
        ensemble.add_weights_to(&mut self.weights)
    }
}

/// The predictions for held-out examples that were corrupted in one way.
pub(crate) struct Corrupted {
    pub description: &'static str,
    /// The held-out row that each was made from.
    pub rows: Vec<usize>,
    pub outputs: Uncalibrated,
}
