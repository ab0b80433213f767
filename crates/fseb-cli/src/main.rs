//! The `fseb` command: arguments and printing. All else is in the `fseb` crate.

mod audit;
mod calibrate;
mod check_backend;
mod compare;
mod devices;
mod evaluate;
mod export;
mod flags;
mod monitor;
mod output;
mod predict;
mod scores;
mod serve;
mod settings_file;
mod terminal;
mod train;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use fseb_mpi::Job;
use fseb_train::Cluster;

const EXAMPLES: &str = "\
Examples:
  fseb train penguins.csv --target species --out model
  fseb predict model new.csv > predictions.csv

  fseb train photos/ --out photo-model          (one folder for each class)
  fseb predict photo-model new-photos/";

/// Train a model that knows when it doesn't know, from a table, text or photos
#[derive(Debug, Parser)]
#[command(name = "fseb", version, after_help = EXAMPLES)]
enum Command {
    /// Train and calibrate a model, and write it to a folder with its report
    Train(Box<train::Arguments>),
    /// Make a model that calibrates and abstains from the held-out predictions of any other
    Calibrate(calibrate::Arguments),
    /// Fit a model's calibration again on fresh labelled data, which also makes its bound on errors exact
    Recalibrate(calibrate::RecalibrateArguments),
    /// Score two models on the same labelled data, and list the answers that were broken and mended
    Compare(compare::Arguments),
    /// Write one line for each row or photo: the answer, its uncertainty, and whether to abstain
    Predict(predict::Arguments),
    /// Score a model on labelled data
    Evaluate(evaluate::Arguments),
    /// Compare new, unlabelled data with that of training
    Monitor(monitor::Arguments),
    /// List the training examples whose labels look wrong, the most suspect first
    Audit(audit::Arguments),
    /// Answer requests for predictions over HTTP
    Serve(serve::Arguments),
    /// Score a file of predictions from any framework
    Score(evaluate::ScoreArguments),
    /// Write a model for a browser, for ONNX Runtime or for PyTorch, without its training data
    Export(export::Arguments),
    /// List the backends, and the devices that they find
    Devices,
    /// Check a backend against cpu on every network and method, and time it
    CheckBackend(check_backend::Arguments),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  fseb completions bash > ~/.local/share/bash-completion/completions/fseb")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn run(command: Command, cluster: &dyn Cluster) -> Result<()> {
    match command {
        Command::Train(arguments) => train::run(*arguments, cluster),
        Command::Calibrate(arguments) => calibrate::run(&arguments),
        Command::Recalibrate(arguments) => calibrate::recalibrate(&arguments),
        Command::Compare(arguments) => compare::run(&arguments),
        Command::Devices => devices::run(),
        Command::Predict(arguments) => predict::run(arguments),
        Command::Evaluate(arguments) => evaluate::run(&arguments),
        Command::Monitor(arguments) => monitor::run(&arguments),
        Command::Audit(arguments) => audit::run(&arguments),
        Command::Serve(arguments) => serve::run(&arguments),
        Command::CheckBackend(arguments) => check_backend::run(&arguments),
        Command::Score(arguments) => evaluate::score(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "fseb", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
    }
}

fn main() -> ExitCode {
    let command = Command::try_parse();
    // Only training is shared out. Any other command does its own work, even if a launcher started it.
    let is_training = std::env::args_os().nth(1).is_some_and(|name| name == "train");
    let wants_help = command.as_ref().is_err_and(|mistake| !mistake.use_stderr());
    let job = match if is_training && !wants_help { Job::join() } else { Ok(Job::alone()) } {
        Ok(job) => job,
        Err(error) => {
            terminal::say("error: ", &error.to_string());
            return ExitCode::FAILURE;
        }
    };
    let done = match command {
        Ok(command) => run(command, job.cluster()),
        Err(help) if wants_help => help.print().map_err(Into::into),
        Err(mistake) => job.fail(2, |_| drop(mistake.print())),
    };
    // A broken pipe means that the reader, such as `head`, has all that it wants.
    let is_harmless = |error: &anyhow::Error| {
        error.downcast_ref().is_some_and(|io: &std::io::Error| io.kind() == ErrorKind::BrokenPipe)
    };
    if let Some(error) = done.err().filter(|error| !is_harmless(error)) {
        let code = match error.downcast_ref() {
            Some(fseb::Error::Setting(_)) => 2,
            _ if error.is::<monitor::Drifted>() => 3,
            _ => 1,
        };
        job.fail(code, |rank| terminal::say("error: ", &format!("{rank}{error:#}")));
    }
    job.finish();
    ExitCode::SUCCESS
}
