//! `fseb predict`.

use std::io::StdoutLock;

use anyhow::{Result, bail};
use fseb::data::photo::Listing;
use fseb::{Answer, Error, Format, Prediction};

use crate::flags::{Asking, Reading};
use crate::terminal::warn_all;

const EXAMPLES: &str = "\
Examples:
  fseb predict model new.csv --keep id > predictions.csv
  fseb predict model new.csv --coverage 0.95 --abstain-rate 0.2
  fseb predict model new-photos/";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(flatten)]
    asking: Asking,
    /// Carry this column of a table into the output, after the others; may be repeated
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (model, policy, data) = arguments.asking.open()?;
    let keep = Vec::from_iter(arguments.keep.iter().map(String::as_str));
    if model.takes_photos() {
        if !keep.is_empty() {
            bail!(Error::Setting("--keep is only for tables".into()));
        }
        let Listing { photos, strays, .. } = Listing::of(data)?;
        match strays.first() {
            _ if photos.is_empty() => bail!("{}: the model takes photos, and there are none here", data.display()),
            Some(first) => warn_all(&[format!(
                "passed over files that are not photos, such as {}: {}",
                first.display(),
                strays.len()
            )]),
            None => {}
        }
        let mut output = Output::begin(model.classes(), "path", &[])?;
        for photo in model.predict_photo_files(&photos, &policy)? {
            let (path, prediction) = photo?;
            output.line(&path.to_string_lossy(), prediction.map_err(|cause| format!("unreadable: {cause}")), [])?;
        }
        return Ok(output.csv.flush()?);
    }

    let table = model.open_table(data, &arguments.reading.over(Format::default()))?;
    warn_all(table.notes());
    let chunks = table.predict(&policy, &keep)?;
    let (mut output, mut row) = (Output::begin(model.classes(), "row", &keep)?, 0_u64);
    for chunk in chunks {
        let chunk = chunk?;
        for (index, prediction) in chunk.predictions.into_iter().enumerate() {
            row += 1;
            output.line(
                &row.to_string(),
                Ok(prediction),
                chunk.kept.iter().map(|column| column.values.name(index).unwrap_or_default()),
            )?;
        }
    }
    Ok(output.csv.flush()?)
}

struct Output<'a> {
    csv: csv::Writer<StdoutLock<'static>>,
    classes: &'a [String],
    /// The columns before the kept ones.
    width: usize,
}

impl<'a> Output<'a> {
    /// Writes the header.
    fn begin(classes: Option<&'a [String]>, first: &str, kept: &[&str]) -> Result<Self> {
        let mut names = Vec::from([first, "prediction", "uncertainty", "abstain", "reason"].map(String::from));
        match classes {
            Some(classes) => names.extend(
                ["confidence".into(), "set".into()].into_iter().chain(classes.iter().map(|class| format!("p_{class}"))),
            ),
            None => names.extend(["std", "lower", "upper"].map(String::from)),
        }
        let mut output = Self {
            csv: csv::Writer::from_writer(std::io::stdout().lock()),
            classes: classes.unwrap_or_default(),
            width: names.len(),
        };
        for name in kept {
            names.push(if names.iter().any(|known| known == name) { format!("input_{name}") } else { text(name) });
        }
        output.write(names).map(|()| output)
    }

    /// A prediction, or the reason why there is none.
    fn line<'b>(
        &mut self,
        name: &str,
        prediction: Result<Prediction, String>,
        kept: impl IntoIterator<Item = &'b str>,
    ) -> Result<()> {
        let mut cells = vec![text(name)];
        match prediction {
            Err(reason) => cells.extend([String::new(), String::new(), "true".into(), reason]),
            Ok(Prediction { answer, uncertainty, abstain, .. }) => {
                let doubt = [
                    format!("{uncertainty:.6}"),
                    abstain.is_some().to_string(),
                    abstain.map(|reason| reason.to_string()).unwrap_or_default(),
                ];
                match answer {
                    Answer::Class { class, probabilities, set, .. } => {
                        let set = Vec::from_iter(set.iter().map(|&class| self.classes[class].as_str())).join("|");
                        cells.extend(
                            [text(&self.classes[class])]
                                .into_iter()
                                .chain(doubt)
                                .chain([short(probabilities[class]), text(&set)]),
                        );
                        cells.extend(probabilities.into_iter().map(short));
                    }
                    Answer::Value { mean, std, lower, upper, .. } => {
                        // Down to a ten-thousandth of the standard deviation, however large the value is.
                        let decimals = (4.0 - std.log10().floor()).max(0.0) as usize;
                        let [mean, std, lower, upper] =
                            [mean, std, lower, upper].map(|value| format!("{value:.decimals$}"));
                        cells.extend([mean].into_iter().chain(doubt).chain([std, lower, upper]));
                    }
                    _ => bail!("this release cannot print the model's answers"),
                }
            }
        }
        cells.resize(self.width, String::new());
        cells.extend(kept.into_iter().map(text));
        self.write(cells)
    }

    fn write(&mut self, cells: Vec<String>) -> Result<()> {
        self.csv.write_record(cells).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => anyhow::anyhow!("cannot write a line: {other:?}"),
        })
    }
}

/// A probability, to about seven digits.
fn short(value: f64) -> String {
    if value == 0.0 || value >= 1e-4 { (value as f32).to_string() } else { format!("{value:.5e}") }
}

/// Users' text, with an apostrophe before what a spreadsheet would run as a formula. Numbers stay as they are.
fn text(cell: &str) -> String {
    let is_number = cell.bytes().skip(1).all(|byte| byte.is_ascii_digit() || b".,|eE+-".contains(&byte));
    let is_formula =
        cell.starts_with(['=', '@', '\t', '\r']) || cell.starts_with(['+', '-']) && !(is_number && is_plain(cell));
    if is_formula { format!("'{cell}") } else { cell.into() }
}

/// Whether each sign begins a number or its exponent, and so joins nothing.
fn is_plain(cell: &str) -> bool {
    cell.as_bytes().array_windows().all(|[before, sign]| !b"+-".contains(sign) || b"eE|".contains(before))
}
