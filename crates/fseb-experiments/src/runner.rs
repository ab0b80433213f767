//! Makes the runs of an experiment that its folder still lacks.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use fseb_data::Seed;
use fseb_datasets::Store;
use fseb_train::Cluster;
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::experiments::Experiment;
use crate::folder::Folder;
use crate::lines::Entry;
use crate::machine;
use crate::progress::{self, Bar};
use crate::results::{self, Origin, Results, Row, Scores};
use crate::run::Run;
use crate::settings::Settings;

/// What a run keeps for the figures.
pub(crate) const PLOT: &str = "plot.json";
const CHECKPOINTS: &str = "checkpoints";

/// Runs each of `rows` with each seed, and returns all that has ever finished in `folder`. It is for rank 0.
///
/// A run that diverges does not hold up the others. The error of the first is returned beside the results.
pub(crate) fn complete<E: Experiment>(
    rows: &[&Settings<E::Setup>],
    folder: &Folder,
    arguments: &Arguments,
    cluster: &dyn Cluster,
) -> Result<(Results, Option<anyhow::Error>)> {
    let origin = Origin {
        tier: arguments.tier.clone(),
        commit: machine::commit(),
        hardware: machine::hardware(arguments.backend, cluster),
        // The number of ranks changes the result, since each draws context points of its own.
        backend: match cluster.ranks() {
            1 => arguments.backend.to_string(),
            ranks => format!("{}, {ranks} ranks", arguments.backend),
        },
    };
    let read = || current::<E>(Results::read(&folder.path(results::FILE), E::ABOUT.name)?);

    // A run that another process is making comes round again at the end, and is then waited for.
    let jobs = (0..rows.len()).flat_map(|index| (0..arguments.seeds).map(move |seed| (index, seed, false)));
    let (mut jobs, mut diverged) = (VecDeque::from_iter(jobs), None);
    let mut made_now = HashSet::new();
    while let Some((index, seed, wait)) = jobs.pop_front() {
        let entry = rows[index].entry()?;
        let (key, title) =
            (entry.key(seed, &origin.backend), format!("{}, {}, seed {seed}", E::ABOUT.name, entry.title()));
        let own = Folder::create(folder.path("runs").join(&key))?;
        let Some(_lock) = own.lock(wait)? else {
            eprintln!("{title}: another process is at it");
            jobs.push_back((index, seed, true));
            continue;
        };
        let is_this =
            |row: &Row| (&row.settings, row.seed, &row.origin.backend) == (&entry.settings, seed, &origin.backend);
        if read()?.rows.iter().any(is_this) && (wait || !arguments.again) {
            eprintln!("{title}: already done; --again would repeat it");
            continue;
        }

        if arguments.again && own.path(CHECKPOINTS).exists() {
            std::fs::remove_dir_all(own.path(CHECKPOINTS))?;
        }
        let plain = rows[index].plain_entry()?.map(|plain| plain.key(seed, &origin.backend));
        if let Some(plain) = plain.as_ref().filter(|&plain| !arguments.again || made_now.contains(plain)) {
            copy_checkpoints(&folder.path("runs").join(plain).join(CHECKPOINTS), &own)?;
        }
        let config = json!({ "seed": seed, "backend": origin.backend, "settings": entry.settings });
        own.write("config.json", format!("{config:#}\n"))?;
        cluster.broadcast(serde_json::to_vec(&Some((index, seed)))?)?;
        let bar = Bar::new(&title, entry.ensemble as usize);
        let made = make::<E>(rows[index], seed, Some(&own), &bar, arguments, cluster).context(title.clone());
        drop(bar);
        let (scores, plot) = match made {
            Err(error)
                if cluster.ranks() == 1 && matches!(error.downcast_ref(), Some(fseb_train::Error::Diverged { .. })) =>
            {
                eprintln!("{title}: diverged");
                diverged.get_or_insert(error);
                continue;
            }
            made => made?,
        };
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
        // Those of a plain `ps-map` stay, for the rows that build on its network.
        if plain.as_ref() != Some(&key) {
            std::fs::remove_dir_all(own.path(CHECKPOINTS))?;
        }
        made_now.insert(key);
    }
    cluster.broadcast(serde_json::to_vec(&None::<()>)?)?;
    Ok((read()?, diverged))
}

/// Lets a run that has no checkpoints yet go on from those of another, which trains the same first network.
fn copy_checkpoints(from: &Path, own: &Folder) -> Result<()> {
    if own.path(CHECKPOINTS).exists() || !from.exists() {
        return Ok(());
    }
    let to = Folder::create(own.path(CHECKPOINTS))?;
    for file in from.read_dir()? {
        let name = file?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".safetensors") {
            to.write(&name, std::fs::read(from.join(&name))?)?;
        }
    }
    Ok(())
}

/// Takes part in each run that rank 0 announces, in silence.
pub(crate) fn assist<E: Experiment>(
    rows: &[&Settings<E::Setup>],
    arguments: &Arguments,
    cluster: &dyn Cluster,
) -> Result<()> {
    while let Some((index, seed)) = serde_json::from_slice::<Option<(usize, u64)>>(&cluster.broadcast(Vec::new())?)? {
        make::<E>(rows[index], seed, None, &Bar::hidden(), arguments, cluster)?;
    }
    Ok(())
}

fn make<E: Experiment>(
    settings: &Settings<E::Setup>,
    seed: u64,
    folder: Option<&Folder>,
    bar: &Bar,
    arguments: &Arguments,
    cluster: &dyn Cluster,
) -> Result<(Vec<Scores>, Value)> {
    let (device, mut store) = (&arguments.backend.device_in(cluster)?.autodiff(), Store::from_env());
    if cluster.rank() == 0 {
        store = store.with_observer(progress::downloads());
    }
    let checkpoints = folder.map(|folder| Folder::create(folder.path(CHECKPOINTS))).transpose()?;
    let checkpoints = checkpoints.as_ref().map(|folder| (folder, Duration::from_secs(arguments.checkpoint_every)));
    let (seed, store) = (Seed::new(seed), &store);
    let (scores, plot) =
        E::run(&Run { settings, seed, device, cluster, store, bar, folder, checkpoints, part: "", threads: None })?;
    Ok((scores, serde_json::to_value(plot)?))
}

/// With the settings as this version writes them, so that a new one with a default does not orphan old runs.
pub(crate) fn current<E: Experiment>(mut results: Results) -> Result<Results> {
    for row in &mut results.rows {
        if let Ok(settings) = serde_json::from_value::<Settings<E::Setup>>(row.settings.clone()) {
            row.settings = settings.entry()?.settings;
        }
    }
    Ok(results)
}
