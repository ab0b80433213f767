//! The flags that several commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fseb::{Backend, BadCells, DateOrder, Decimal, Format, Model, Policy, Promise};

/// A flag that takes one of these names.
pub(crate) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |name: String| choices.iter().find(|choice| choice.0 == name).expect("the name was checked").1;
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).map(value)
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

/// A model, some data, and what is asked of the predictions.
#[derive(Debug, clap::Args)]
pub(crate) struct Asking {
    /// The model's folder
    model: PathBuf,
    /// A table (CSV, TSV, xlsx, Parquet or JSON Lines, perhaps gzipped), or - for standard input; or a photo, a folder of them or a table of their paths
    data: PathBuf,
    /// How often a set or an interval should hold the truth
    #[arg(long, value_name = "SHARE", default_value_t = 0.9)]
    coverage: f64,
    /// The share of ordinary inputs to abstain on; 0 answers every input
    #[arg(long, value_name = "SHARE", default_value_t = 0.05)]
    abstain_rate: f64,
    /// Whether sets keep their coverage for each class, or only overall, which makes them smaller
    #[arg(long, value_name = "PROMISE", default_value = "per-class")]
    #[arg(value_parser = one_of(&[("per-class", Promise::PerClass), ("overall", Promise::Overall)]))]
    sets: Promise,
    /// Abstain on a row with a cell that cannot be read, in place of refusing the table
    #[arg(long)]
    abstain_on_bad_cells: bool,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if there is one
    #[arg(long, default_value_t)]
    backend: Backend,
}

impl Asking {
    pub(crate) fn bad_cells(&self) -> BadCells {
        if self.abstain_on_bad_cells { BadCells::List } else { BadCells::Refuse }
    }

    /// Loads the model, and warns of what it cannot promise.
    pub(crate) fn open(&self) -> Result<(Model, Policy, &Path)> {
        let policy =
            Policy::default().with_coverage(self.coverage).with_abstain_rate(self.abstain_rate).with_promise(self.sets);
        policy.check()?;
        let model = Model::load_on(&self.model, &self.backend.device()?)?;
        crate::terminal::warn_all(&model.shortfalls(&policy));
        Ok((model, policy, or_standard_input(&self.data)))
    }
}

pub(crate) fn or_standard_input(path: &Path) -> &Path {
    if path == "-" { Path::new("/dev/stdin") } else { path }
}
