//! `fseb train`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fseb::data::photo::Listing;
use fseb::trainer::Cluster;
use fseb::{Backend, Config, Error, Existing, Method, TaskKind, Training};

use crate::flags::{Deciding, Reading, is_standard_input, one_of};

const EXAMPLES: &str = "\
Examples:
  fseb train penguins.csv --target species --out model
  fseb train customers.csv --target churn --cost Yes=5 --out model
  fseb train air.xlsx --target CO --time Date --missing -200 --out model
  fseb train visits.csv --target outcome --group patient --ignore notes --out model
  fseb train tickets.csv --target team --text message --out model
  fseb train photos/ --out model
  fseb train labels.csv --target species --photo path --out model
  fseb train photos/ --fine-tune --context unrelated-photos/ --out model";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A table (CSV, TSV, xlsx, Parquet or JSON, perhaps in gzip or zip), a folder of Parquet parts, or a folder with one folder of photos for each class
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
    /// A table or a folder of classes to hold out, in place of a share of the data
    #[arg(long, value_name = "DATA")]
    validation: Option<PathBuf>,
    /// A TOML file of these settings, with _ for -; flags overrule it, and add to its lists
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The column to predict
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    target: Option<String>,
    /// Whether the target is a class or a number
    #[arg(long, help_heading = "Tables", value_parser = one_of(&[("classify", TaskKind::Classify), ("regress", TaskKind::Regress)]))]
    task: Option<TaskKind>,
    /// Keep the rows of each value, such as of one patient, on one side of every split
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    group: Option<String>,
    /// Hold out the latest rows, by this column
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    time: Option<String>,
    /// Leave this column out; this and the next six may be repeated
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    ignore: Vec<String>,
    /// Use this column, as numbers
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    numeric: Vec<String>,
    /// Use this column, as categories
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    categorical: Vec<String>,
    /// Use this column, as dates; numbers such as years are then never out of range
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    date: Vec<String>,
    /// Use this column, as text [default: free text, if there is no other input]
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    text: Vec<String>,
    /// Keep spellings such as AA and Aa apart in this column [default: if the data shows that they differ]
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    case_sensitive: Vec<String>,
    /// Merge such spellings in this column
    #[arg(long, value_name = "COLUMN", help_heading = "Tables")]
    case_insensitive: Vec<String>,
    /// Train on the rows that hold a gross outlier too, or a target such as 999 that seems to mark a missing one
    #[arg(long, help_heading = "Tables")]
    keep_outliers: bool,
    /// Use the time on the clock, whatever its offset from UTC
    #[arg(long, help_heading = "Tables")]
    ignore_time_zones: bool,

    /// The column of a table that has the paths of photos [default: such a column, if there is no other input]
    #[arg(long, value_name = "COLUMN", help_heading = "Photos")]
    photo: Option<String>,
    /// Train a whole pretrained ResNet, not only a new head
    #[arg(long, help_heading = "Photos")]
    fine_tune: bool,
    /// The side that photos are stretched to [default: 224; from scratch, 32]
    #[arg(long, value_name = "PIXELS", help_heading = "Photos")]
    image_size: Option<u32>,

    #[command(flatten)]
    deciding: Deciding,
    #[command(flatten)]
    recipe: Recipe,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The recipe (each is chosen from the data unless given)")]
struct Recipe {
    /// How to train; ps-map is ordinary training [default: eb-map]
    #[arg(long, value_parser = methods())]
    method: Option<Method>,
    /// Tables: mlp or linear. Text: a BERT's hub name or folder [default: sentence-transformers/all-MiniLM-L6-v2].
    /// Photos: the hub name, folder or safetensors file of DINOv2 or a ResNet [default: facebook/dinov2-small; with
    /// --fine-tune or another --image-size, timm/resnet18.a1_in1k], or cnn, vgg, resnet18 and the like from scratch.
    /// A hub name may end in @REVISION
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Where the model should not know. Tables and text: a file of such rows, or some of shuffle+noise+spikes+box.
    /// Photos: a folder of unrelated ones
    #[arg(long, value_name = "SPEC")]
    context: Option<String>,
    /// How hard the outputs are pulled to "I don't know" there, such as 0.05
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    strength: Option<f64>,
    /// Train every network N times, from different seeds, and average them
    #[arg(long, value_name = "N")]
    ensemble: Option<usize>,
    /// The most passes over the data
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The peak learning rate
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    learning_rate: Option<f64>,
    /// On the CPU, one seed gives one model [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if there is one
    #[arg(long, default_value_t)]
    backend: Backend,
}

fn methods() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.iter().map(|method| method.name())).try_map(|name| name.parse())
}

/// The settings in a file, and its target.
fn read_config(path: &Path) -> Result<(Config, Option<String>)> {
    let mut table: toml::Table = std::fs::read_to_string(path)?.parse()?;
    let target = table.remove("target").map(toml::Value::try_into).transpose()?;
    Ok((table.try_into().map_err(|error: toml::de::Error| anyhow!("{}", error.to_string().trim()))?, target))
}

pub(crate) fn run(arguments: Arguments, cluster: &dyn Cluster) -> Result<()> {
    let Arguments { data, out, recipe, .. } = arguments;
    let from_file = arguments.config.map(|path| read_config(&path).with_context(|| path.display().to_string()));
    let (mut config, target) = from_file.transpose()?.unwrap_or_default();
    config.task = arguments.task.or(config.task);
    config.validation = arguments.validation.or(config.validation);
    config.group = arguments.group.or(config.group);
    config.time = arguments.time.or(config.time);
    config.ignore.extend(arguments.ignore);
    config.numeric.extend(arguments.numeric);
    config.categorical.extend(arguments.categorical);
    config.date.extend(arguments.date);
    config.text.extend(arguments.text);
    config.photo = arguments.photo.or(config.photo);
    config.case_sensitive.extend(arguments.case_sensitive);
    config.case_insensitive.extend(arguments.case_insensitive);
    config.keep_outliers |= arguments.keep_outliers;
    config.ignore_time_zones |= arguments.ignore_time_zones;
    config.fine_tune |= arguments.fine_tune;
    config.image_size = arguments.image_size.or(config.image_size);
    config.method = recipe.method.unwrap_or(config.method);
    config.model = recipe.model.or(config.model);
    config.context = recipe.context.or(config.context);
    config.strength = recipe.strength.or(config.strength);
    config.ensemble = recipe.ensemble.or(config.ensemble);
    config.epochs = recipe.epochs.or(config.epochs);
    config.learning_rate = recipe.learning_rate.or(config.learning_rate);
    config.seed = recipe.seed.unwrap_or(config.seed);
    config.set_decision(config.decision().overruled_by(arguments.deciding.decision()));
    config.format = arguments.reading.over(config.format);

    let existing = Existing::default().with_replace(arguments.force).with_resume(arguments.resume);
    let training = Training::new(config)
        .with_backend(recipe.backend)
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

    let (summary, mut stdout) = (model.summary(), std::io::stdout().lock());
    writeln!(stdout, "\nOn held-out {}:", if model.takes_photos() { "photos" } else { "rows" })?;
    crate::scores::write_summary(&mut stdout, summary)?;
    Ok(writeln!(stdout, "\nModel:  {}\nReport: {}", out.display(), out.join("report.html").display())?)
}
