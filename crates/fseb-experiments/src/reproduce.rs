//! `cargo xtask reproduce`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use fseb_data::Seed;
use fseb_datasets::Store;
use fseb_train::Backend;

use crate::experiments::{Digits, Experiment, FashionMnist, Regression1d, Run, TwoMoons, Uci};
use crate::method::Method;
use crate::output::{self, Folder};
use crate::recipe::{self, Override};
use crate::results::{Results, Row};
use crate::settings::Settings;
use crate::{Usage, machine, progress};

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// The experiments [default: those that need no download]
    #[arg(value_name = "NAME")]
    names: Vec<Name>,
    /// The scale: minutes at most, a short schedule, or the authors' own
    #[arg(long, default_value = "cpu", value_parser = ["smoke", "cpu", "paper"])]
    tier: String,
    /// Run only the rows of this method; may be repeated
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// Run each row with the seeds 0 to N − 1
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// cpu, ndarray, wgpu or cuda
    #[arg(long, default_value_t)]
    backend: Backend,
    /// Write each experiment to DIR/NAME
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Use this recipe in place of the experiment's own
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Change a setting of every row, such as train.epochs=5; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Name {
    TwoMoons,
    Digits,
    #[value(name = "regression-1d")]
    Regression1d,
    FashionMnist,
    Uci,
}

const EMBEDDED: &[Name] = &[Name::TwoMoons, Name::Digits, Name::Regression1d];

/// An experiment whose recipe has been checked.
type Planned<'a> = Box<dyn FnOnce() -> Result<()> + 'a>;

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    if arguments.recipe.is_some() && arguments.names.len() != 1 {
        return Err(Usage("--recipe is for one experiment; name exactly one".into()).into());
    }
    let names = if arguments.names.is_empty() { EMBEDDED } else { &arguments.names };
    // A mistake in the last recipe should show before the first experiment has run.
    let planned = names.iter().map(|name| match name {
        Name::TwoMoons => plan::<TwoMoons>(arguments),
        Name::Digits => plan::<Digits>(arguments),
        Name::Regression1d => plan::<Regression1d>(arguments),
        Name::Uci => plan::<Uci>(arguments),
        Name::FashionMnist => plan::<FashionMnist>(arguments),
    });
    planned.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(|experiment| experiment())
}

fn plan<E: Experiment>(arguments: &Arguments) -> Result<Planned<'_>> {
    let (source, text) = match &arguments.recipe {
        Some(path) => {
            let text =
                std::fs::read_to_string(path).with_context(|| format!("cannot read the recipe {}", path.display()))?;
            (path.display().to_string(), text)
        }
        None => (format!("the recipe of {}", E::NAME), E::RECIPE.into()),
    };
    let mut rows = recipe::resolve::<E>(&text, &arguments.tier, &arguments.set, E::CONTEXTS).context(source.clone())?;
    rows.retain(|row| arguments.method.is_empty() || arguments.method.contains(&row.method));
    // `--set` can make rows the same.
    let mut seen = HashSet::new();
    rows.retain(|row| serde_json::to_string(row).map_or(true, |settings| seen.insert(settings)));
    if rows.is_empty() {
        return Err(Usage(format!("{source} has no row for --method; add --set method=NAME to change its rows")).into());
    }
    Ok(Box::new(move || execute(&rows, arguments)))
}

fn execute<E: Experiment>(rows: &[Settings<E>], arguments: &Arguments) -> Result<()> {
    let device = arguments.backend.device()?.autodiff();
    let (store, folder) =
        (Store::from_env().with_observer(progress::downloads()), Folder::create(arguments.out.join(E::NAME))?);
    let (commit, hardware) = (machine::commit(), machine::hardware(arguments.backend));
    let mut results = Results { experiment: E::NAME, tier: arguments.tier.clone(), commit, hardware, rows: Vec::new() };

    let mut plotted = Vec::new();
    for (index, settings) in rows.iter().enumerate() {
        let (Settings { method, ensemble, .. }, name) = (settings, settings.name());
        let context = settings.context().unwrap_or("none");
        let is_unique = rows.iter().filter(|row| row.name() == name).count() == 1;
        let title = if is_unique { name.clone() } else { format!("{name}, {context}") };
        for seed in 0..arguments.seeds {
            let label = format!("{}, {title}, seed {seed}", E::NAME);
            let bar = progress::Bar::new(&label, ensemble.get() as usize);
            let run = Run { settings, seed: Seed::new(seed), device: &device, store: &store, bar: &bar, threads: None };
            let (scores, plot) = E::run(&run).context(label)?;
            plotted.extend((seed == 0).then(|| (title.clone(), plot)));
            for scores in scores {
                let (name, context, settings) = (name.clone(), context.into(), serde_json::to_value(settings)?);
                results.rows.push(Row {
                    index,
                    name,
                    method: *method,
                    ensemble: ensemble.get(),
                    context,
                    seed,
                    scores,
                    settings,
                });
            }
            // After each run, so that an interruption loses only the one under way.
            folder.write_results(&results)?;
        }
    }

    let table = results.table(E::COLUMNS);
    let report = folder.write_report(E::ABOUT, &results, &table, &E::figures(&plotted))?;
    output::print(E::NAME, &table, &report);
    Ok(())
}
