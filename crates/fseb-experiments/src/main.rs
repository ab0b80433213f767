//! The program behind `cargo xtask reproduce`, `results` and `bench`.
#![expect(clippy::print_stdout, clippy::print_stderr)]

mod arguments;
mod bench;
mod captioned;
mod classification;
mod classifier;
mod contexts;
mod cost;
mod experiments;
mod folder;
mod images;
mod label_smoothing;
mod lines;
mod machine;
mod manual;
mod method;
mod outlier_exposure;
mod output;
mod overrides;
mod own_data;
mod progress;
mod recipe;
mod regression;
mod reproduce;
mod results;
mod resume;
mod run;
mod runner;
mod settings;
mod table;
mod table_forms;

use std::process::ExitCode;

use clap::Parser;
use fseb_mpi::Job;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Run experiments, and write their tables, figures and reports
    Reproduce(Box<arguments::Arguments>),
    /// Bring the tables and figures of the manual up to date with docs/results
    Results(manual::Arguments),
    /// Time a training step
    Bench(bench::Arguments),
}

/// A mistake in the arguments that only shows once they are put together.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

fn main() -> ExitCode {
    let command = Command::parse();
    let Ok(job) = Job::join().inspect_err(|error| eprintln!("error: {error}")) else { return ExitCode::FAILURE };
    let result = match command {
        Command::Reproduce(arguments) => reproduce::run(&arguments, job.cluster()),
        Command::Bench(arguments) => bench::run(&arguments, job.cluster()),
        Command::Results(_) if job.cluster().rank() > 0 => Ok(()),
        Command::Results(arguments) => manual::run(&arguments),
    };
    if let Err(error) = result {
        job.fail(if error.is::<Usage>() { 2 } else { 1 }, |rank| eprintln!("error: {rank}{error:#}"));
    }
    job.finish();
    ExitCode::SUCCESS
}
