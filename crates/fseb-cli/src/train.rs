//! `fseb train`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fseb::{Backend, Config, Error, Existing, Model, Training};
use fseb_photo::Listing;
use fseb_train::Cluster;

use crate::flags::{Deciding, is_standard_input};
use crate::settings_file::{self, TypedFlags};

const EXAMPLES: &str = "\
Examples:
  fseb train penguins.csv --target species --out model
  fseb train customers.csv --target churn --cost Yes=5 --out model
  fseb train air.xlsx --target CO --time Date --missing -200 --out model
  fseb train visits.csv --target outcome --group patient --ignore notes --out model
  fseb train tickets.csv --target team --text message --out model
  fseb train films.csv --target genres --task tags --out model
  fseb train old-and-new.csv --target churn --from model --out updated
  fseb train photos/ --out model
  fseb train labels.csv --target species --photo path --out model
  fseb train photos/ --fine-tune --context unrelated-photos/ --out model";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    // This comes first, since reading a flag takes it out of the matches.
    #[command(flatten)]
    typed: TypedFlags,
    /// A table (CSV, TSV, xlsx, Parquet or JSON, perhaps in gzip or zip), a folder of Parquet parts, or a folder with
    /// one folder of photos for each class
    data: PathBuf,
    /// The folder to write the model to
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Replace a model that is there, or start an unfinished training again
    #[arg(long)]
    force: bool,
    /// Go on with a training that was interrupted; give the same data and settings
    #[arg(long)]
    resume: bool,
    /// Describe every column of a wide table
    #[arg(long)]
    verbose: bool,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if there is one
    #[arg(long, default_value_t)]
    backend: Backend,
    /// A TOML file of these settings, with _ for -; flags overrule it, and add to its lists
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The column to predict
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    target: Option<String>,
    #[command(flatten)]
    settings: Config,
    #[command(flatten)]
    deciding: Deciding,
}

pub(crate) fn run(arguments: Arguments, cluster: &dyn Cluster) -> Result<()> {
    let Arguments { data, out, settings, typed, .. } = arguments;
    let (mut config, target) = match arguments.config {
        Some(path) => settings_file::read(&path, &settings, &typed).with_context(|| path.display().to_string())?,
        None => (settings, None),
    };
    config.set_decision(config.decision().overruled_by(arguments.deciding.decision()));

    let existing = Existing::default().with_replace(arguments.force).with_resume(arguments.resume);
    let training = Training::new(config)
        .with_backend(arguments.backend)
        .with_cluster(cluster)
        .with_observer(crate::terminal::observer(arguments.verbose))
        .saving_to(&out, existing);
    let is_folder = !is_standard_input(&data) && data.metadata().with_context(|| data.display().to_string())?.is_dir();
    let model = match arguments.target.or(target) {
        Some(_) if is_folder && !Listing::of(&data)?.photos.is_empty() => {
            Err(Error::Setting("--target is only for tables; the classes of photos are their folders".into()))
        }
        Some(target) => training.table(&data, &target),
        None if is_folder => training.photos(&data),
        None => Err(Error::Setting("name the column to predict with --target".into())),
    }?;
    if cluster.rank() > 0 {
        return Ok(());
    }
    print_summary(&model, &out)
}

/// Prints the held-out scores of a model that was saved to `out`.
pub(crate) fn print_summary(model: &Model, out: &Path) -> Result<()> {
    let (summary, mut stdout) = (model.summary(), std::io::stdout().lock());
    writeln!(stdout, "\nOn held-out {}:", if model.takes_photos() { "photos" } else { "rows" })?;
    crate::scores::write_summary(&mut stdout, summary)?;
    Ok(writeln!(stdout, "\nModel:  {}\nReport: {}", out.display(), out.join("report.html").display())?)
}
