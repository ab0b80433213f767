//! The arguments of `reproduce`.

use std::path::PathBuf;

use fseb_train::Backend;

use crate::experiments::Name;
use crate::method::Method;
use crate::overrides::Override;
use crate::own_data::DataFlags;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// The experiments [default: those that need no download]
    #[arg(value_name = "NAME")]
    pub names: Vec<Name>,
    #[command(flatten)]
    pub data: DataFlags,
    /// The scale: minutes at most, a short schedule, or the authors' own
    #[arg(long, default_value = "cpu", value_parser = ["smoke", "cpu", "paper"])]
    pub tier: String,
    /// Run only the rows of this method; may be repeated
    #[arg(long, value_delimiter = ',')]
    pub method: Vec<Method>,
    /// Run only the row of this title, such as "eb-map, kmnist"; may be repeated
    #[arg(long, value_name = "TITLE")]
    pub row: Vec<String>,
    /// Run each row with the seeds 0 to N − 1
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    pub seeds: u64,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if --features has a backend that finds one
    #[arg(long, default_value_t)]
    pub backend: Backend,
    /// Write each experiment to DIR/NAME
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub out: PathBuf,
    /// Use this recipe in place of the experiment's own
    #[arg(long, value_name = "FILE")]
    pub recipe: Option<PathBuf>,
    /// Change a setting of every row, such as train.epochs=5, or run each of a list, such as `train.epochs=[5,10]`; may be
    /// repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Override>,
    /// Repeat finished runs and start interrupted ones anew, as after a change to the code or the data
    #[arg(long)]
    pub again: bool,
    /// The time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    pub checkpoint_every: u64,
}
