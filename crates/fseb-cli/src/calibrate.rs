//! `fseb calibrate` and `fseb recalibrate`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fseb::{Backend, Config, Error, Existing, Format, SavedModel, Training};

use crate::flags::Deciding;

const EXAMPLES: &str = "\
Example:
  fseb calibrate held-out-predictions.csv --out model
  fseb predict model new-predictions.csv --max-error 0.1

  label,p_cat,p_dog        label,prediction
  cat,0.92,0.08            31.5,29.8";

const RECALIBRATE_EXAMPLES: &str = "\
Example:
  fseb recalibrate model labelled-this-month.csv --max-error 0.1 --out recalibrated";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[arg(help = "A model's predictions on examples that it did not train on: a column of labels, and p_CLASS or \
                  logit_CLASS for each class, or for a number the column prediction")]
    predictions: PathBuf,
    /// The column of the labels
    #[arg(long, value_name = "COLUMN", default_value = "label")]
    target: String,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Debug, clap::Args)]
#[command(after_help = RECALIBRATE_EXAMPLES)]
pub(crate) struct RecalibrateArguments {
    /// The model's folder, which is left as it is
    model: PathBuf,
    /// Labelled examples that the model has never seen, as `fseb evaluate` takes them
    data: PathBuf,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if there is one
    #[arg(long, default_value_t)]
    backend: Backend,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Debug, clap::Args)]
struct Shared {
    /// The folder to write the model to
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Replace a model that is there
    #[arg(long)]
    force: bool,
    /// The rows of each value of this column, such as of one patient, count as one piece of evidence
    #[arg(long, value_name = "COLUMN")]
    group: Option<String>,
    /// Let each row count as much as this column says
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// The seed of the splits
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
    #[command(flatten)]
    reading: Format,
    #[command(flatten)]
    deciding: Deciding,
}

impl Shared {
    fn training(&self) -> Training<'static> {
        let mut config = Config::default();
        config.group.clone_from(&self.group);
        config.weight.clone_from(&self.weight);
        config.seed = self.seed;
        config.format = self.reading.clone();
        config.set_decision(self.deciding.decision());
        let existing = Existing::default().with_replace(self.force);
        Training::new(config).with_observer(crate::terminal::observer(false)).saving_to(&self.out, existing)
    }
}

pub(crate) fn run(Arguments { predictions, target, shared }: &Arguments) -> Result<()> {
    crate::train::print_summary(&shared.training().calibrate(predictions, target)?, &shared.out)
}

pub(crate) fn recalibrate(RecalibrateArguments { model, data, backend, shared }: &RecalibrateArguments) -> Result<()> {
    let old = SavedModel::read(model)?.build(&backend.device()?)?;
    if is_same_folder(model, &shared.out) {
        return Err(
            Error::Setting("--out must be another folder than the model's, which is left as it is".into()).into()
        );
    }
    let data = old.open(data, &shared.reading)?;
    let new = shared.training().with_backend(*backend).recalibrate(&old, data.input())?;
    crate::train::print_summary(&new, &shared.out)
}

fn is_same_folder(existing: &Path, other: &Path) -> bool {
    existing.canonicalize().ok() == other.canonicalize().ok()
}
