//! `cargo xtask reproduce`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use fseb_train::{Backend, Cluster};

use crate::experiments::{Experiment, Name, with_experiment};
use crate::folder::Folder;
use crate::lines::{Entry, Line, lines};
use crate::method::Method;
use crate::recipe::{self, Override};
use crate::results::{self, Results};
use crate::settings::Settings;
use crate::{Usage, output, runner};

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// The experiments [default: those that need no download]
    #[arg(value_name = "NAME")]
    names: Vec<Name>,
    /// The scale: minutes at most, a short schedule, or the authors' own
    #[arg(long, default_value = "cpu", value_parser = ["smoke", "cpu", "paper"])]
    pub tier: String,
    /// Run only the rows of this method; may be repeated
    #[arg(long, value_delimiter = ',')]
    method: Vec<Method>,
    /// Run only the row of this title, such as "eb-map, kmnist"; may be repeated
    #[arg(long, value_name = "TITLE")]
    row: Vec<String>,
    /// Run each row with the seeds 0 to N − 1
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=10_000))]
    pub seeds: u64,
    /// cpu, ndarray, wgpu or cuda; or auto, which takes a GPU if --features has a backend that finds one
    #[arg(long, default_value_t)]
    pub backend: Backend,
    /// Write each experiment to DIR/NAME
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Use this recipe in place of the experiment's own
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Change a setting of every row, such as train.epochs=5; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
    /// Repeat finished runs and start interrupted ones anew, as after a change to the code or the data
    #[arg(long)]
    pub again: bool,
    /// The time between two checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    pub checkpoint_every: u64,
}

const EMBEDDED: &[Name] = &[Name::TwoMoons, Name::Digits, Name::Regression1d];

/// An experiment whose recipe has been checked.
type Planned<'a> = Box<dyn FnOnce(&dyn Cluster) -> Result<()> + 'a>;

pub(crate) fn run(arguments: &Arguments, cluster: &dyn Cluster) -> Result<()> {
    if arguments.recipe.is_some() && arguments.names.len() != 1 {
        return Err(Usage("--recipe is for one experiment; name exactly one".into()).into());
    }
    let names = if arguments.names.is_empty() { EMBEDDED } else { &arguments.names };
    // A mistake in the last recipe should show before the first experiment has run.
    let planned = names.iter().map(|&name| with_experiment!(name, plan(arguments)));
    planned.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(|experiment| experiment(cluster))
}

fn plan<E: Experiment>(arguments: &Arguments) -> Result<Planned<'_>> {
    let (source, text) = match &arguments.recipe {
        Some(path) => {
            let text =
                std::fs::read_to_string(path).with_context(|| format!("cannot read the recipe {}", path.display()))?;
            (path.display().to_string(), text)
        }
        None => (format!("the recipe of {}", E::ABOUT.name), E::ABOUT.recipe.into()),
    };
    let rows = recipe::resolve(&text, &arguments.tier, &arguments.set, E::CONTEXTS).context(source.clone())?;
    let entries = rows.iter().map(Settings::entry).collect::<Result<Vec<_>>>()?;
    // Lines are labelled with how they differ from the recipe as it is written, if that is whole without `--set`.
    let written = recipe::resolve::<E::Setup>(&text, &arguments.tier, &[], E::CONTEXTS);
    let written = written.map_or(Ok(entries.clone()), |rows| rows.iter().map(Settings::entry).collect())?;

    let titles: Vec<_> = entries.iter().map(Entry::title).collect();
    // The label may be left out, so that a command still works after its row has been given one.
    let names_row = |title: &String, index: usize| {
        if titles.contains(title) {
            titles[index] == *title
        } else {
            titles[index] == format!("{title}, {}", entries[index].label)
        }
    };
    if let Some(title) = arguments.row.iter().find(|title| !(0..rows.len()).any(|index| names_row(title, index))) {
        return Err(Usage(format!("{source} has no row {title:?}; give --row one of {titles:?}")).into());
    }
    // `--set` can make rows the same.
    let mut seen = HashSet::new();
    let is_wanted = |&index: &usize| {
        (arguments.method.is_empty() || arguments.method.contains(&entries[index].method))
            && (arguments.row.is_empty() || arguments.row.iter().any(|title| names_row(title, index)))
            && seen.insert(&entries[index].settings)
    };
    let wanted: Vec<_> = (0..rows.len()).filter(is_wanted).collect();
    if wanted.is_empty() {
        return Err(Usage(format!("{source} has no row for --method; add --set method=NAME to change its rows")).into());
    }
    Ok(Box::new(move |cluster| {
        execute::<E>(
            &Vec::from_iter(wanted.iter().map(|&index| &rows[index])),
            [&written, &entries],
            arguments,
            cluster,
        )
    }))
}

fn execute<E: Experiment>(
    wanted: &[&Settings<E::Setup>],
    [written, asked]: [&[Entry]; 2],
    arguments: &Arguments,
    cluster: &dyn Cluster,
) -> Result<()> {
    if cluster.rank() > 0 {
        return runner::assist::<E::Runs>(wanted, arguments, cluster);
    }
    let of_runs = Folder::create(arguments.out.join(E::Runs::ABOUT.name))?;
    let (results, diverged) = runner::complete::<E::Runs>(wanted, &of_runs, arguments, cluster)?;
    let outcome = diverged.map_or(Ok(()), Err);
    if results.rows.is_empty() {
        return outcome;
    }
    let mut results = Results { experiment: E::ABOUT.name.into(), rows: E::rows(results.rows)?, ..results };
    let folder = Folder::create(arguments.out.join(E::ABOUT.name))?;
    if E::ABOUT.name != E::Runs::ABOUT.name {
        folder.write(results::FILE, results.to_json()?)?;
    }

    // Whoever is choosing settings should not be shown test scores.
    results.rows.retain(|row| {
        row.settings["setup"]["score_on"] == asked[0].settings["setup"]["score_on"] && row.origin.tier == arguments.tier
            || asked.iter().any(|entry| entry.settings == row.settings)
    });
    let lines = lines(written, &results.rows);
    // A run whose folder has been deleted stays in the table, and is left out of these.
    let plot = |line: &Line| {
        let bytes = std::fs::read(of_runs.path("runs").join(&line.rows[0].run).join(runner::PLOT)).ok()?;
        Some((line.entry.short_title(&lines), serde_json::from_slice(&bytes).ok()?))
    };
    let plots: Vec<_> = lines.iter().filter_map(plot).collect();
    let mut figures = if plots.is_empty() { Vec::new() } else { E::plots(&plots) };
    figures.extend((E::ABOUT.figures)(&lines));
    output::publish(E::ABOUT, &lines, &figures, &folder).and(outcome)
}
