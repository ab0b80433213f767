//! The flags that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use fseb::{Backend, BadCells, Decision, Format, Model, OpenData, Promise, Request, SavedModel};

/// A flag that takes one of these names.
fn one_of<T: Copy + Send + Sync + 'static>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |name: String| choices.iter().find(|choice| choice.0 == name).expect("the name was checked").1;
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(value)
}

/// A flag that takes a whole number above 0.
pub(crate) fn positive() -> RangedU64ValueParser<usize> {
    (1..=1 << 30).into()
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Decisions (a model keeps those of its training, and each can be overruled later)")]
pub(crate) struct Deciding {
    /// Answer as many inputs as possible while at most this share of the answers is wrong, with 90% confidence
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true)]
    max_error: Option<f64>,
    /// For a number: a miss by more than this is an error
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// A wrong answer for an input of the true class CLASS costs C, and any other 1; may be repeated
    #[arg(long, value_name = "CLASS=C", value_parser = class_and_cost, allow_hyphen_values = true)]
    cost: Vec<(String, f64)>,
    /// Abstain where the expected cost of answering is above this
    #[arg(long, value_name = "C", allow_negative_numbers = true)]
    abstain_cost: Option<f64>,
    /// Predict CLASS for as few inputs as possible while finding the share R of it, with 90% confidence
    #[arg(long, value_name = "CLASS=R", value_parser = class_and_share, allow_hyphen_values = true)]
    min_recall: Vec<(String, f64)>,
    /// CLASS now makes up the share P of the inputs; may be repeated
    #[arg(long, value_name = "CLASS=P", value_parser = class_and_share, allow_hyphen_values = true)]
    base_rate: Vec<(String, f64)>,
}

/// The name of a class may itself hold an equals sign.
fn class_and_cost(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(class, cost)| Some((class.to_owned(), cost.trim().parse().ok()?)));
    parsed.ok_or("give a class and its cost, such as Yes=5")
}

fn class_and_share(text: &str) -> Result<(String, f64), &'static str> {
    class_and_cost(text).map_err(|_| "give a class and a share, such as Yes=0.8")
}

impl Deciding {
    pub(crate) fn decision(&self) -> Decision {
        let mut decision = Decision::default();
        decision.max_error = self.max_error;
        decision.tolerance = self.tolerance;
        decision.abstain_cost = self.abstain_cost;
        decision.min_recall.extend(self.min_recall.iter().cloned());
        decision.base_rate.extend(self.base_rate.iter().cloned());
        self.cost.iter().fold(decision, |decision, (class, cost)| decision.with_cost(class, *cost))
    }
}

/// A model, and what is asked of its predictions.
#[derive(Debug, clap::Args)]
pub(crate) struct ModelFlags {
    /// The model's folder
    model: PathBuf,
    /// How often a set or an interval should hold the truth [default: 0.9]
    #[arg(long, value_name = "SHARE")]
    coverage: Option<f64>,
    /// The share of ordinary inputs to abstain on; 0 answers every input [default: 0.05]
    #[arg(long, value_name = "SHARE")]
    abstain_rate: Option<f64>,
    /// Whether sets keep their coverage for each class, or only overall, which makes them smaller [default: per-class]
    #[arg(long, value_name = "PROMISE")]
    #[arg(value_parser = one_of(&[("per-class", Promise::PerClass), ("overall", Promise::Overall)]))]
    sets: Option<Promise>,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if there is one
    #[arg(long, default_value_t)]
    backend: Backend,
    #[command(flatten)]
    deciding: Deciding,
}

impl ModelFlags {
    /// Whether any flag changes the model's policy or its decision.
    pub(crate) fn changes_defaults(&self) -> bool {
        self.coverage.or(self.abstain_rate).is_some() || self.sets.is_some() || !self.deciding.decision().is_default()
    }

    /// Loads the model, with what the flags ask for as its defaults, and warns of what it cannot promise.
    pub(crate) fn load(&self) -> Result<Model> {
        let mut request = Request::default();
        request.coverage = self.coverage;
        request.abstain_rate = self.abstain_rate;
        request.sets = self.sets;
        request.decision = self.deciding.decision();
        request.check()?;

        let model = SavedModel::read(&self.model)?.build(&self.backend.device()?)?.with_defaults(&request)?;
        crate::terminal::warn_all(&model.shortfalls());
        Ok(model)
    }
}

/// A model, some data, and what is asked of the predictions.
#[derive(Debug, clap::Args)]
pub(crate) struct Asking {
    #[command(flatten)]
    model: ModelFlags,
    /// A table (CSV, TSV, xlsx, Parquet or JSON, perhaps in gzip or zip), or - for standard input; or a photo, a folder
    /// of them or a table of their paths
    #[arg(help_heading = None)]
    pub data: PathBuf,
    /// Abstain on a row with a cell that cannot be read, in place of refusing the table
    #[arg(long, help_heading = None)]
    abstain_on_bad_cells: bool,
    #[command(flatten)]
    pub reading: Format,
}

impl Asking {
    /// Adds to a request what is to become of bad cells.
    pub(crate) fn request(&self, mut request: Request) -> Request {
        request.bad_cells = if self.abstain_on_bad_cells { BadCells::List } else { BadCells::Refuse };
        request
    }

    /// Loads the model, and checks that it can do what the request asks.
    pub(crate) fn load(&self, request: &Request) -> Result<Model> {
        request.check()?;
        let model = self.model.load()?;
        model.check(request)?;
        Ok(model)
    }

    /// Loads the model, and opens the data.
    pub(crate) fn open(&self, request: &Request) -> Result<(Model, OpenData)> {
        let model = self.load(request)?;
        let data = model.open(&self.data, &self.reading)?;
        Ok((model, data))
    }
}

/// Where findings are also written as a page.
#[derive(Debug, clap::Args)]
pub(crate) struct PageFlags {
    /// Also write the findings as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Replace the file of --html, if it is there
    #[arg(long, requires = "html")]
    force: bool,
}

impl PageFlags {
    /// Refuses to replace a file, before any work is done.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(page) = self.html.as_ref().filter(|page| page.exists() && !self.force) {
            bail!(
                "{}: the file is already there\n  help: choose another --html, or replace it with --force",
                page.display()
            );
        }
        Ok(())
    }

    /// Writes the page, if one was asked for. `html` is given the name of the `data`.
    pub(crate) fn write(&self, data: &Path, html: impl FnOnce(&str) -> String) -> Result<()> {
        let Some(page) = &self.html else { return Ok(()) };
        let source = data.file_name().unwrap_or(data.as_os_str()).to_string_lossy();
        std::fs::write(page, html(&source)).with_context(|| page.display().to_string())
    }
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == "-"
}
