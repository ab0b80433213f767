//! `cargo xtask results`: the tables and figures of the manual, from the results that are kept in `docs/results`.
//!
//! In a page, what stands between `<!-- generated: NAME TIER PART -->` and `<!-- end -->` is replaced. A part is
//! `headline`, `scores`, `differences`, `corruptions`, `figures` or `runs`. Only runs that are rows of today's recipe are
//! shown.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;

use crate::experiments::{About, Experiment, Name, by_corruption, with_experiment};
use crate::folder::Folder;
use crate::lines::{Line, lines};
use crate::results::{Results, Row};
use crate::settings::Settings;
use crate::table::{Column, Summary};
use crate::table_forms::markdown;
use crate::{recipe, runner};

const PAGES: [&str; 3] = ["README.md", "docs/results.md", "docs/corruptions.md"];
const BEGIN: &str = "<!-- generated: ";
const END: &str = "<!-- end -->";

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// Change nothing, and fail if anything is out of date
    #[arg(long)]
    check: bool,
}

/// Paths within the checkout, and what they should hold.
type Files = Vec<(PathBuf, String)>;

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), Files::new());
    for page in PAGES {
        let text = std::fs::read_to_string(root.join(page)).context(page)?;
        let mut pieces = text.split(BEGIN);
        let mut new = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (marker, rest) = piece.split_once(" -->").unwrap_or_default();
            let (&[name, tier, part], Some((_, rest))) =
                (&marker.split(' ').collect::<Vec<_>>()[..], rest.split_once(END))
            else {
                bail!("{page}: a generated part lacks its name, tier, part or end");
            };
            let experiment = Name::from_str(name, false).map_err(|error| anyhow!("{page}: {error}"))?;
            let block = with_experiment!(experiment, block(&root, tier, part, &mut files));
            new += &format!(
                "{BEGIN}{marker} -->\n{}\n{END}{rest}",
                block.with_context(|| format!("{page}, {name}"))?.trim_end()
            );
        }
        files.push((page.into(), new));
    }
    for (path, text) in files {
        if std::fs::read_to_string(root.join(&path)).is_ok_and(|old| old.lines().eq(text.lines())) {
            continue;
        }
        ensure!(!arguments.check, "{} is out of date; run `cargo xtask results`", path.display());
        let (folder, name) = (path.parent().unwrap_or(&path), path.file_name().unwrap_or_default().to_string_lossy());
        Folder::create(root.join(folder))?.write(&name, text)?;
        println!("wrote {}", path.display());
    }
    Ok(())
}

fn block<E: Experiment>(root: &Path, tier: &str, part: &str, files: &mut Files) -> Result<String> {
    let about = E::ABOUT;
    let results = Results::read(&root.join(format!("docs/results/{}.json", about.name)), about.name)?;
    let mut rows = runner::current::<E>(results)?.rows;
    let recipe = recipe::resolve::<E::Setup>(about.recipe, tier, &[], E::CONTEXTS)?;
    let recipe = recipe.iter().map(Settings::entry).collect::<Result<Vec<_>>>()?;
    rows.retain(|row| recipe.iter().any(|entry| entry.settings == row.settings));
    ensure!(!rows.is_empty(), "docs/results has no run of today's {tier} recipe");

    let lines = lines(&recipe, &rows);
    let table = |group: usize| {
        let summary = Summary::new(&lines, about.columns[group]);
        markdown(&if group == 0 { summary.table(about.published) } else { summary.without_seeds().table(&[]) })
    };
    let has_figures = |&group: &usize| {
        about.columns[group].iter().any(|column| rows.iter().any(|row| row.number(column.key).is_some()))
    };
    Ok(match part {
        "headline" => table(0),
        "scores" => (0..about.columns.len()).filter(has_figures).map(table).collect::<Vec<_>>().join("\n"),
        "differences" => markdown(&Summary::new(&lines, about.columns[0]).without_seeds().differences()),
        "corruptions" => markdown(&by_corruption(&lines)?),
        "runs" => runs(about, &lines),
        "figures" => {
            let mut text = String::new();
            for figure in (about.figures)(&lines) {
                let file = format!("results/{}-{}.svg", about.name, figure.name);
                text += &format!("![{} of {}]({file})\n\n{}\n\n", figure.name, about.name, figure.caption);
                files.push((Path::new("docs").join(file), figure.figure.svg()?));
            }
            text
        }
        other => bail!("there is no part {other:?}"),
    })
}

/// The commands that make these lines, where they ran and how long they trained.
fn runs(about: &About, lines: &[Line]) -> String {
    let rows = || lines.iter().flat_map(|line| &line.rows);
    let distinct = |part: fn(&Row) -> &str| Vec::from_iter(BTreeSet::from_iter(rows().map(|row| part(row)))).join("; ");
    let command = format!("cargo xtask reproduce {} --tier {}", about.name, distinct(|row| &row.origin.tier));
    let seeds = Vec::from_iter(lines.iter().filter_map(|line| Some((line.entry.title(), line.rows.last()?.seed + 1))));
    let mut text = format!("```sh\n{}", commands(&command, &seeds));
    text += &format!(
        "```\n\nHardware: {}. Commit: {}.\n",
        distinct(|row| &row.origin.hardware),
        distinct(|row| &row.origin.commit)
    );
    let scores_show_the_time = about.columns.iter().copied().flatten().any(|column| column.key == "train_cpu_seconds");
    if scores_show_the_time {
        return text;
    }
    let minutes = |key, heading| Column { factor: 1.0 / 60.0, ..Column::number(key, heading, 1) };
    let columns = [minutes("train_seconds", "Minutes"), minutes("train_cpu_seconds", "Processor minutes")];
    text + "\n" + &markdown(&Summary::new(lines, &columns).without_seeds().table(&[]))
}

/// One command for the seeds that all rows have, and one for each row that has more.
fn commands(command: &str, seeds: &[(String, u64)]) -> String {
    let shared = seeds.iter().map(|&(_, count)| count).min().unwrap_or(1);
    let mut text = if shared > 1 { format!("{command} --seeds {shared}\n") } else { format!("{command}\n") };
    for (title, count) in seeds.iter().filter(|&&(_, count)| count > shared) {
        text += &format!("{command} --row '{title}' --seeds {count}\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::commands;

    #[test]
    fn only_a_row_with_more_seeds_than_the_others_has_a_command_of_its_own() {
        let of = |first, second| commands("run", &[("ps-map".into(), first), ("eb-map".into(), second)]);
        assert_eq!(of(1, 1), "run\n");
        assert_eq!(of(3, 3), "run --seeds 3\n");
        assert_eq!(of(1, 3), "run\nrun --row 'eb-map' --seeds 3\n");
    }
}
