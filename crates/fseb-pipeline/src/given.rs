//! The held-out predictions of another model, as a kind of input to the pipeline. There is nothing to train, so only the later
//! stages do any work.

use fseb_data::Seed;
use fseb_decide::{Example, InputRecord, Uncalibrated, UncertaintyRule};
use fseb_error::Result;
use fseb_folds::{FoldResults, FoldTrainer};
use fseb_inputs::Schema;
use fseb_metrics::Histogram;
use fseb_predict::Inputs;
use fseb_prepare::{GivenPredictions, Labels, Log, SplitPlan};
use fseb_report::ExampleView;
use fseb_table::Series;
use sha2::{Digest, Sha256};

use crate::input_kind::{EncodedData, LabelledData, Reported, SavedNetworks, Trained};

pub(crate) struct LabelledPredictions {
    given: GivenPredictions,
    labels: Labels,
}

/// The distribution of each of these columns of predictions, which are the first features of the schema.
pub(crate) fn histograms_of(schema: &Schema, columns: &[Series]) -> Vec<Histogram> {
    let schema = Schema { features: schema.features[..columns.len()].to_vec(), ..schema.clone() };
    let cells = schema.compact(&Vec::from_iter(columns.iter().map(Series::values)), columns[0].rows());
    schema.histograms(cells.view(), &[])
}

impl LabelledData for GivenPredictions {
    type Encoded = LabelledPredictions;

    fn split(&mut self, seed: Seed, _: &Log) -> Result<SplitPlan> {
        self.plan(seed)
    }

    fn encode(self, plan: &SplitPlan, log: &Log) -> Result<LabelledPredictions> {
        Ok(LabelledPredictions { labels: self.labels(plan, log)?, given: self })
    }
}

impl EncodedData for LabelledPredictions {
    type Trained<'a> = &'a Self;

    fn labels(&self) -> &Labels {
        &self.labels
    }

    /// Equal predictions do not show that two examples are the same.
    fn hashes(&self) -> Vec<u64> {
        Vec::new()
    }

    fn group_names(&self) -> Vec<&str> {
        Vec::new()
    }

    fn digest(&self, _: &SplitPlan) -> Result<Sha256> {
        let values = self
            .given
            .predictions
            .iter()
            .copied()
            .chain(self.labels.targets.iter().map(|target| target.truth().number()));
        Ok(Sha256::new_with_prefix(Vec::from_iter(values.flat_map(f64::to_le_bytes))))
    }

    fn embed(&mut self, _: &FoldTrainer) -> Result<Option<SplitPlan>> {
        Ok(None)
    }

    fn train(&self, _: &FoldTrainer) -> Result<&Self> {
        Ok(self)
    }
}

impl Trained for &LabelledPredictions {
    fn results(&self) -> Vec<&FoldResults> {
        Vec::new()
    }

    fn uncertainty_rule(&self) -> UncertaintyRule {
        UncertaintyRule::ConfidenceAndOdds
    }

    fn out_of_fold(&self, _: &SplitPlan) -> Result<Uncalibrated> {
        Ok(Uncalibrated::new(self.labels.task.distributions_of_given(self.given.predictions.view())))
    }

    fn example(&self, row: usize) -> Example {
        Example::Row(self.given.numbers[row])
    }

    fn save(&self, _: &Log) -> Result<SavedNetworks> {
        let schema = self.given.schema();
        let record = InputRecord { histograms: histograms_of(&schema, &self.given.columns), ..InputRecord::default() };
        Ok(SavedNetworks { given: Some(self.given.form), ..SavedNetworks::new(Inputs::Table(schema), record) })
    }
}

impl Reported for &LabelledPredictions {
    fn title(&self) -> Result<String> {
        Ok(format!("{} from the predictions of another model", self.given.schema().target))
    }

    fn example_view<'a>(&'a self, rows: &'a [usize], _: &[(String, f64)]) -> ExampleView<'a> {
        let cells = Box::new(|index: usize| vec![self.given.numbers[rows[index]].to_string()]);
        ExampleView::Rows { header: vec!["Row".into()], cells, columns_left_out: 0 }
    }
}
