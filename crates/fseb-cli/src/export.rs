//! `fseb export`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use fseb_onnx::Onnx;

use crate::flags::ModelFlags;
use crate::terminal::say;

const EXAMPLES: &str = "\
Examples:
  fseb export model --format web --out site
  fseb export model --format onnx --max-error 0.1 --out model.onnx
  fseb export photo-model --out for-pytorch";

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// One graph from the columns of a table to the answer and the abstention
    Onnx,
    /// A folder for any file server, with a page that runs the model in the browser
    Web,
}

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// What to write [default: a model of photos as safetensors that timm and torchvision load]
    #[arg(long)]
    format: Option<Format>,
    /// The new folder, or for ONNX the new file
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Replace an earlier export that is there
    #[arg(long, requires = "format")]
    force: bool,
    /// For the web, the folder of the npm package fseb, in place of the copy that this build may hold
    #[arg(long, value_name = "FOLDER")]
    runtime: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub(crate) fn run(Arguments { format, out, force, runtime, model: flags }: &Arguments) -> Result<()> {
    if runtime.is_some() && *format != Some(Format::Web) {
        bail!(fseb::Error::Setting("--runtime is only for --format web".into()));
    }
    if format.is_none() && flags.changes_defaults() {
        bail!(fseb::Error::Setting("timm's networks make no decisions, so those flags need a --format".into()));
    }
    let model = flags.load()?;
    let notes = match format {
        None => model.export(out)?,
        Some(Format::Web) => fseb_web::export(&model, runtime.as_deref(), out, *force)?,
        Some(Format::Onnx) => {
            let graph = Onnx::of(&model)?;
            graph.write(out, *force)?;
            graph.notes
        }
    };
    notes.iter().for_each(|note| say("note: ", note));
    Ok(writeln!(std::io::stdout(), "Exported: {}", out.display())?)
}
