//! Scores, as tables for a terminal and as JSON.

use std::io::Write;

use anyhow::Result;
use comfy_table::{CellAlignment, Table};
use fseb::{Evaluated, Scores, Summary};
use fseb_terminal::printable;
use serde_json::{Value, json};

/// These scores are left to `evaluate`, since few readers of a training's summary need them.
const FOR_EXPERTS: [&str; 5] = ["brier", "crps", "interval_score", "selective_auc", "selective_auc_paper"];
/// The table of segments shows those of these scores that apply.
const OF_SEGMENTS: [&str; 9] = [
    "micro_f1",
    "accuracy",
    "rmse",
    "mean_cost",
    "coverage",
    "abstain_rate",
    "answered_accuracy",
    "answered_rmse",
    "answered_miss_rate",
];

pub(crate) fn number(value: f64) -> String {
    if value == 0.0 || (1e-3..1e6).contains(&value.abs()) { format!("{value:.4}") } else { format!("{value:.2e}") }
}

fn score_named(scores: &Scores, name: &str) -> String {
    scores.entries().into_iter().find(|entry| entry.0 == name).map(|entry| number(entry.1)).unwrap_or_default()
}

/// Writes rows of cells. The first column is aligned to the left, and the others to the right.
pub(crate) fn write_aligned(out: &mut impl Write, rows: &[Vec<String>]) -> Result<()> {
    let mut table = Table::new();
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(&cell.replace('\n', " ")).to_string())));
    table.load_style(comfy_table::presets::NOTHING);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    Ok(writeln!(out, "{}", table.trim_fmt())?)
}

/// The scores of a training, beside those of simpler models.
pub(crate) fn write_summary(out: &mut impl Write, summary: &Summary) -> Result<()> {
    // New subjects and later dates are what most users will meet, so their scores come first.
    let mut models: Vec<_> = summary.situations.iter().map(|(name, scores)| (name.as_str(), *scores)).collect();
    models.push((if models.is_empty() { "model" } else { "as in training" }, summary.scores));
    models.extend(summary.linear.map(|scores| ("linear", scores)));
    models.push(("baseline", summary.baseline));
    let row = |first: &str, cell: &dyn Fn(&str, &Scores) -> String| {
        [first.to_owned()].into_iter().chain(models.iter().map(|(model, scores)| cell(model, scores))).collect()
    };
    let mut rows = vec![row("", &|model, _| model.into()), row("examples", &|_, scores| scores.n.to_string())];
    for (name, _) in summary.scores.entries().into_iter().filter(|entry| !FOR_EXPERTS.contains(&entry.0)) {
        rows.push(row(Scores::plain_name(name).unwrap_or(name), &|_, scores| score_named(scores, name)));
    }
    write_aligned(out, &rows)?;
    if summary.scores.tag_set_size.is_some() {
        writeln!(out, "The accuracy counts an answer as right only if all of its tags are, and none is missing.")?;
    }
    if summary.scores.mean_cost.is_some() {
        writeln!(out, "Only the model heeds the costs, for which it gives up some accuracy.")?;
    }
    if !summary.situations.is_empty() {
        writeln!(out, "The columns from \"as in training\" on are of rows held out at random.")?;
    }
    Ok(writeln!(out, "The baseline ignores the inputs.")?)
}

/// Each score has its key in JSON, its value and its plain name. Tables of the classes and the segments follow.
pub(crate) fn write_tables(out: &mut impl Write, evaluated: &Evaluated) -> Result<()> {
    let Evaluated { scores, classes, segments, .. } = evaluated;
    writeln!(out, "{:20}{:>12}  examples", "n", scores.n)?;
    for (name, value) in scores.entries() {
        writeln!(out, "{name:20}{:>12}  {}", number(value), Scores::plain_name(name).unwrap_or_default())?;
    }
    if !classes.is_empty() {
        let kind = if scores.tag_set_size.is_some() { "tag" } else { "class" };
        let mut rows = vec![[kind, "n", "precision", "recall"].map(String::from).to_vec()];
        for (name, class) in classes {
            let [precision, recall] =
                [class.precision, class.recall].map(|share| share.map(number).unwrap_or_default());
            rows.push(vec![name.clone(), class.examples.to_string(), precision, recall]);
        }
        writeln!(out)?;
        write_aligned(out, &rows)?;
    }
    if !segments.is_empty() {
        let shown = || OF_SEGMENTS.into_iter().filter(|name| !score_named(scores, name).is_empty());
        let mut rows = vec![["segment", "n"].into_iter().chain(shown()).map(String::from).collect()];
        for (name, scores) in segments {
            rows.push(
                [name.clone(), scores.n.to_string()]
                    .into_iter()
                    .chain(shown().map(|name| score_named(scores, name)))
                    .collect(),
            );
        }
        writeln!(out)?;
        write_aligned(out, &rows)?;
    }
    Ok(())
}

/// One flat object of numbers. Only segments, which have to be asked for, add a list to it.
pub(crate) fn write_json(out: &mut impl Write, evaluated: &Evaluated) -> Result<()> {
    let mut object = json!(evaluated.scores);
    for (class, scores) in &evaluated.classes {
        for (score, share) in [("precision", scores.precision), ("recall", scores.recall)] {
            if let Some(share) = share {
                object[format!("{score}_{class}")] = share.into();
            }
        }
    }
    if !evaluated.segments.is_empty() {
        let named = |(name, scores): &(String, Scores)| {
            let mut object = json!(scores);
            object["segment"] = name.as_str().into();
            object
        };
        object["segments"] = evaluated.segments.iter().map(named).collect::<Value>();
    }
    Ok(writeln!(out, "{}", crate::output::json(&object))?)
}
