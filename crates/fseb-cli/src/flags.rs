//! The flags that several commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use fseb::{Backend, BadCells, DateOrder, Decimal, Decision, Format, Model, Policy, Promise};

/// A flag that takes one of these names.
pub(crate) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |name: String| choices.iter().find(|choice| choice.0 == name).expect("the name was checked").1;
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(value)
}

/// A flag that takes a whole number above 0.
pub(crate) fn positive() -> RangedU64ValueParser<usize> {
    (1..=1 << 30).into()
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reading tables (each is found from the file unless given)")]
pub(crate) struct Reading {
    /// One more mark of a missing value, such as -200; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A usual mark of a missing value that is an ordinary value here, such as NA; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    not_missing: Vec<String>,
    /// The decimal mark, for numbers such as 1,234
    #[arg(long, value_name = "MARK", value_parser = one_of(&[("point", Decimal::Point), ("comma", Decimal::Comma)]))]
    decimal: Option<Decimal>,
    /// The order of dates such as 01/02/2024
    #[arg(long, value_name = "ORDER")]
    #[arg(value_parser = one_of(&[("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)]))]
    date_order: Option<DateOrder>,
    /// The character between cells, or tab, or space
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    separator: Option<char>,
    /// The encoding, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The line with the columns' names; with 0 they are column1, column2 and so on
    #[arg(long, value_name = "N")]
    header_line: Option<usize>,
}

fn separator(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "give one character, or tab, or space"),
    }
}

impl Reading {
    /// `format`, overruled by the flags.
    pub(crate) fn over(&self, mut format: Format) -> Format {
        format.missing.extend_from_slice(&self.missing);
        format.not_missing.extend_from_slice(&self.not_missing);
        format.decimal = self.decimal.or(format.decimal);
        format.date_order = self.date_order.or(format.date_order);
        format.separator = self.separator.or(format.separator);
        format.encoding = self.encoding.clone().or(format.encoding);
        format.sheet = self.sheet.clone().or(format.sheet);
        format.header_line = self.header_line.or(format.header_line);
        format
    }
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
}

/// The name of a class may itself hold an equals sign.
fn class_and_cost(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(class, cost)| Some((class.to_owned(), cost.trim().parse().ok()?)));
    parsed.ok_or("give a class and its cost, such as Yes=5")
}

impl Deciding {
    pub(crate) fn decision(&self) -> Decision {
        let mut decision = Decision::default();
        decision.max_error = self.max_error;
        decision.tolerance = self.tolerance;
        decision.abstain_cost = self.abstain_cost;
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
    /// `policy`, overruled by the flags.
    fn over(&self, mut policy: Policy) -> Policy {
        policy.coverage = self.coverage.unwrap_or(policy.coverage);
        policy.abstain_rate = self.abstain_rate.unwrap_or(policy.abstain_rate);
        policy.promise = self.sets.unwrap_or(policy.promise);
        policy
    }

    /// Loads the model, and warns of what it cannot promise.
    pub(crate) fn open(&self) -> Result<(Model, Policy)> {
        self.over(Policy::default()).check()?;
        let model = Model::load_on(&self.model, &self.backend.device()?)?;
        let policy = self.over(model.default_policy());
        let model = model.overruled(self.deciding.decision(), self.abstain_rate.is_some())?;
        crate::terminal::warn_all(&model.shortfalls(&policy));
        Ok((model, policy))
    }
}

/// A model, some data, and what is asked of the predictions.
#[derive(Debug, clap::Args)]
pub(crate) struct Asking {
    #[command(flatten)]
    model: ModelFlags,
    /// A table (CSV, TSV, xlsx, Parquet or JSON, perhaps in gzip or zip), or - for standard input; or a photo, a folder of them or a table of their paths
    #[arg(help_heading = None)]
    data: PathBuf,
    /// Abstain on a row with a cell that cannot be read, in place of refusing the table
    #[arg(long, help_heading = None)]
    abstain_on_bad_cells: bool,
}

impl Asking {
    pub(crate) fn bad_cells(&self) -> BadCells {
        if self.abstain_on_bad_cells { BadCells::List } else { BadCells::Refuse }
    }

    /// Loads the model, and warns of what it cannot promise.
    pub(crate) fn open(&self) -> Result<(Model, Policy, &Path)> {
        let (model, policy) = self.model.open()?;
        Ok((model, policy, &self.data))
    }
}

pub(crate) fn is_standard_input(path: &Path) -> bool {
    path == "-"
}
