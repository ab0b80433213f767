//! `cargo xtask reproduce`.

use std::collections::HashSet;

use anyhow::{Context, Result};
use fseb_train::Cluster;

use crate::arguments::Arguments;
use crate::experiments::{Experiment, Name, with_experiment};
use crate::folder::Folder;
use crate::lines::{Entry, Line, lines};
use crate::overrides::Override;
use crate::own_data::{OwnData, printing_log};
use crate::recipe;
use crate::results::{self, Results};
use crate::settings::Settings;
use crate::{Usage, output, runner};

const EMBEDDED: &[Name] = &[Name::TwoMoons, Name::Digits, Name::Regression1d];

/// An experiment whose recipe has been checked.
type Planned<'a> = Box<dyn FnOnce(&dyn Cluster) -> Result<()> + 'a>;

pub(crate) fn run(arguments: &Arguments, cluster: &dyn Cluster) -> Result<()> {
    if arguments.recipe.is_some() && arguments.names.len() != 1 {
        return Err(Usage("--recipe is for one experiment; name exactly one".into()).into());
    }
    let names = if arguments.names.is_empty() { EMBEDDED } else { &arguments.names };
    let is_own = |name: &Name| name.about().name == "own";
    let data = arguments.data.read()?;
    if data.is_some() != names.iter().any(is_own) {
        return Err(Usage("the experiment `own` needs --data, and no other takes it".into()).into());
    }
    // A mistake in the last recipe should show before the first experiment has run.
    let planned = names.iter().map(|&name| {
        let data = data.as_ref().filter(|_| is_own(&name));
        let name = data.map_or(Ok(name), experiment_for)?;
        with_experiment!(name, plan(arguments, data))
    });
    planned.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(|experiment| experiment(cluster))
}

/// The kind of `own` that this data needs. It also says what was made of a table.
fn experiment_for(data: &OwnData) -> Result<Name> {
    if data.path.is_dir() {
        return Ok(Name::OwnImages);
    }
    let log = printing_log();
    let table = data.table(&log)?;
    for text in table.texts() {
        log.warn(format!("{}: it is text, which this experiment leaves out", text.name()));
    }
    Ok(if table.columns.target.classes.is_some() { Name::Own } else { Name::OwnNumbers })
}

fn plan<'a, E: Experiment>(arguments: &'a Arguments, data: Option<&OwnData>) -> Result<Planned<'a>> {
    let (source, text) = match &arguments.recipe {
        Some(path) => {
            let text =
                std::fs::read_to_string(path).with_context(|| format!("cannot read the recipe {}", path.display()))?;
            (path.display().to_string(), text)
        }
        None => (format!("the recipe of {}", E::ABOUT.name), E::ABOUT.recipe.into()),
    };
    let of_data =
        data.map(|data| Override::new("setup.data", &toml::Value::try_from(data)?).map_err(anyhow::Error::msg));
    let of_data = Vec::from_iter(of_data.transpose()?);
    let overrides = [&of_data[..], &arguments.set].concat();
    let rows = recipe::resolve(&text, &arguments.tier, &overrides, E::CONTEXTS).context(source.clone())?;
    let entries = rows.iter().map(Settings::entry).collect::<Result<Vec<_>>>()?;
    // Lines are labelled with how they differ from the recipe as it is written, if that is whole without `--set`.
    let written = recipe::resolve::<E::Setup>(&text, &arguments.tier, &of_data, E::CONTEXTS);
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
    let lacks_outside = data.is_some_and(|data| data.outside.is_none());
    // `--set` can make rows the same.
    let mut seen = HashSet::new();
    let is_wanted = |&index: &usize| {
        let method = entries[index].method;
        let is_of_use = !(lacks_outside && method.only_detects());
        (arguments.method.is_empty() && is_of_use || arguments.method.contains(&method))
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

    // Whoever is choosing settings should not be shown test scores, nor anyone the scores on other data.
    results.rows.retain(|row| {
        let is_as_asked = |key: &str| row.settings["setup"][key] == asked[0].settings["setup"][key];
        is_as_asked("score_on") && is_as_asked("data") && row.origin.tier == arguments.tier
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
