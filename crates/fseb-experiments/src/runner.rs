//! Makes the runs of an experiment that its folder still lacks.

use std::time::Duration;

use anyhow::{Context, Result};
use fseb_data::Seed;
use fseb_datasets::Store;
use serde_json::{Value, json};

use crate::experiments::Experiment;
use crate::folder::Folder;
use crate::lines::Entry;
use crate::reproduce::Arguments;
use crate::results::{self, Origin, Results, Row};
use crate::run::Run;
use crate::settings::Settings;
use crate::{machine, progress};

/// What a run keeps for the figures.
pub(crate) const PLOT: &str = "plot.json";

/// Runs each of `rows` with each seed, and returns all that has ever finished in `folder`.
pub(crate) fn complete<E: Experiment>(
    rows: &[&Settings<E::Setup>],
    folder: &Folder,
    arguments: &Arguments,
) -> Result<Results> {
    let (device, store) =
        (arguments.backend.device()?.autodiff(), Store::from_env().with_observer(progress::downloads()));
    let origin = Origin {
        tier: arguments.tier.clone(),
        commit: machine::commit(),
        hardware: machine::hardware(arguments.backend),
        backend: arguments.backend.to_string(),
    };
    let read = || current::<E>(Results::read(&folder.path(results::FILE), E::ABOUT.name)?);

    // A run that another process is making comes round again at the end, and is then waited for.
    let jobs = rows.iter().flat_map(|&settings| (0..arguments.seeds).map(move |seed| (settings, seed, false)));
    let mut jobs: std::collections::VecDeque<_> = jobs.collect();
    while let Some((settings, seed, wait)) = jobs.pop_front() {
        let entry = settings.entry()?;
        let (key, label) =
            (entry.key(seed, &origin.backend), format!("{}, {}, seed {seed}", E::ABOUT.name, entry.title()));
        let own = Folder::create(folder.path("runs").join(&key))?;
        let Some(_lock) = own.lock(wait)? else {
            eprintln!("{label}: another process is at it");
            jobs.push_back((settings, seed, true));
            continue;
        };
        let is_this =
            |row: &Row| (&row.settings, row.seed, &row.origin.backend) == (&entry.settings, seed, &origin.backend);
        if (wait || !arguments.again) && read()?.rows.iter().any(is_this) {
            eprintln!("{label}: already done; --again would repeat it");
            continue;
        }

        let config = json!({ "seed": seed, "backend": origin.backend, "settings": entry.settings });
        own.write("config.json", format!("{config:#}\n"))?;
        let (checkpoints, bar) =
            (Folder::create(own.path("checkpoints"))?, progress::Bar::new(&label, entry.ensemble as usize));
        let run = Run {
            settings,
            seed: Seed::new(seed),
            device: &device,
            store: &store,
            bar: &bar,
            folder: &own,
            checkpoints: (&checkpoints, Duration::from_secs(arguments.checkpoint_every)),
            part: "",
            threads: None,
        };
        let (scores, plot) = E::run(&run).context(label)?;
        let plot = serde_json::to_value(plot)?;
        if !plot.is_null() {
            own.write(PLOT, plot.to_string())?;
        }

        let _lock = folder.lock(true)?;
        let mut results = Results { origin: origin.clone(), ..read()? };
        results.rows.retain(|row| !is_this(row));
        for scores in scores {
            let (Entry { method, ensemble, context, label, settings }, run) = (entry.clone(), key.clone());
            results.rows.push(Row {
                run,
                method,
                ensemble,
                context,
                label,
                seed,
                origin: origin.clone(),
                scores,
                settings,
            });
        }
        folder.write(results::FILE, results.to_json()?)?;
        std::fs::remove_dir_all(checkpoints.path(""))?;
    }
    read()
}

/// With the settings as this version writes them, so that a new one with a default does not orphan old runs.
pub(crate) fn current<E: Experiment>(mut results: Results) -> Result<Results> {
    for row in &mut results.rows {
        if let Ok(settings) = serde_json::from_value::<Settings<E::Setup>>(Value::clone(&row.settings)) {
            row.settings = settings.entry()?.settings;
        }
    }
    Ok(results)
}
