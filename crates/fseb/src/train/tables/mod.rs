//! Training on a table.

mod checks;
mod contexts;
mod describe;
mod networks;
mod read;
mod split;
mod target;

use std::sync::Arc;

use fseb_data::table::{Kind, Notation, Values};
use fseb_models::Weights;
use ndarray::Array2;
use sha2::{Digest, Sha256};

use contexts::{Compact, Disturbance};
use networks::{Choices, TRIED, Teams};
pub(super) use read::{from_arrays, read};
pub(super) use target::{MAX_CLASSES, warn_of_rare_classes};

use super::report::{self, Examples};
use super::session::Session;
use super::settle::{Evidence, Reaction, Settled};
use crate::model::manifest::{Inputs, Role};
use crate::tables::Schema;
use crate::task::novelty;
use crate::{Error, Model, Result};

/// The rows that have a target.
pub(super) struct Data {
    source: String,
    /// Its name and notation.
    target: (String, Notation),
    classes: Option<Vec<String>>,
    /// Class indices, or values.
    truths: Vec<f64>,
    inputs: Vec<Input>,
    lines: Vec<usize>,
    group: Option<Values>,
    time: Option<Values>,
    /// The first row of the validation file.
    held_from: Option<usize>,
}

struct Input {
    name: String,
    kind: Kind,
    /// Whether it is a date or time, however it is written.
    is_moment: bool,
    notation: Notation,
    values: Values,
}

pub(super) fn train(session: &mut Session, data: Data) -> Result<Model> {
    let (choices, (task, targets)) = (Choices::of(session)?, data.task(session)?);
    if data.inputs.is_empty() {
        return Err(Error::Unfit(
            "no column is left to predict from\n  help: name one with --numeric or --categorical".into(),
        ));
    }
    if data.classes.is_none() {
        let mut sorted = data.truths.clone();
        sorted.sort_by(f64::total_cmp);
        checks::warn_of_marks(session, &data.target.0, &sorted);
    }
    let numbers = data
        .inputs
        .iter()
        .filter_map(|input| if let Values::Numbers(numbers) = &input.values { Some(&numbers[..]) } else { None });
    checks::warn_of_sums(session, numbers.chain([&data.truths[..]]), &data.lines);
    let (plan, units) = data.plan(session, &task, &targets)?;
    let (bins, format) = (networks::bins(plan.training_rows(), data.inputs.len()), &session.config.format);
    let schema = Schema {
        target: data.target.0.clone(),
        target_notation: data.target.1,
        missing: format.missing.clone(),
        not_missing: format.not_missing.clone(),
        features: data.inputs.iter().map(|input| input.feature(session, plan.trained(), bins)).collect(),
    };
    let columns = Vec::from_iter(data.inputs.iter().map(|input| &input.values));
    let table = Arc::new(Compact { cells: schema.compact(&columns, targets.len()), schema });
    checks::warn_of_leaks(session, &table.schema, table.cells.view(), (&task, &targets), &units);

    let mut digest = Sha256::new_with_prefix(serde_json::to_vec(&(&table.schema, &task, &*plan.held, &units))?);
    for values in table.cells.as_slice().unwrap_or_default().chunks(1 << 16).chain([&targets[..]]) {
        digest.update(Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())));
    }
    if let Some(model) = session.begin(digest)? {
        return Ok(model);
    }

    let teams = networks::train(session, choices, &table, &plan, (&task, &targets))?;
    let evidence = Evidence {
        rows: plan.held.to_vec(),
        teams: teams.predictors.iter().map(|team| team.held_out(&plan)).collect::<Result<_>>()?,
        novelty: teams.detectors.as_ref().map(|team| team.held_out(&plan)).transpose()?.as_ref().map(novelty),
        flags: table.schema.flags(&columns, plan.held.iter().copied()),
    };
    let mut settled = Settled::new(&task, &plan, &targets, &evidence)?;
    if plan.is_cross_validated() && teams.rounds > 1 {
        let scatter = teams.predictors.iter().map(|team| team.scatter(&plan, teams.rounds));
        settled.allow_for_averaging(&evidence, &scatter.collect::<Result<Vec<_>>>()?)?;
    }
    let (saved, recipes) = teams.saved(session, settled.share)?;
    let model = settled.model(session, Inputs::Table(table.schema.clone()), saved, recipes)?;

    let cell = |row: usize, values: &Values, input: &Input| match values.number(row) {
        number if number.is_nan() => values.name(row).unwrap_or_default().chars().take(60).collect(),
        number => input.kind.show(number),
    };
    let shown = &data.inputs[..data.inputs.len().min(12)];
    let cells = |row: usize| {
        [data.lines[row].to_string()]
            .into_iter()
            .chain(shown.iter().map(|input| cell(row, &input.values, input)))
            .collect()
    };
    let names = ["Line"].into_iter().chain(shown.iter().map(|input| input.name.as_str())).map(String::from).collect();
    let title = format!("{} from {}", data.target.0, data.source);
    let curves = Vec::from_iter(teams.predictors.iter().map(|team| (team.committee.roster.role, &team.records[..])));
    let page = report::page(
        &title,
        &model,
        &settled,
        &curves,
        &teams.reactions(session, &table, &settled)?,
        Examples::Rows(names, &cells),
    )?;
    session.end(model.with_report(page))
}

impl Teams {
    /// The committees that have a share in the prediction, with their weights; and the recipes of all.
    fn saved(
        &self,
        session: &Session,
        share: f64,
    ) -> Result<((Vec<crate::model::manifest::Roster>, Weights), serde_json::Value)> {
        let shares = if self.predictors.len() > 1 { vec![1.0 - share, share] } else { vec![1.0] };
        let (mut rosters, mut weights, mut recipes) = (Vec::new(), Weights::default(), serde_json::Map::new());
        for (team, share) in self.predictors.iter().zip(shares).chain(self.detectors.iter().map(|team| (team, 1.0))) {
            let mut roster = team.committee.roster.clone();
            recipes.insert(roster.role.name().into(), serde_json::to_value(team.recipe)?);
            if roster.role != Role::Detector {
                let (count, inputs, stop) = (team.records.len(), roster.role.name(), team.usual_stop());
                session.note(format!("the networks on {inputs} inputs, {count} in all, did best at about step {stop}; held-out rows give them a share of {share}"));
            }
            if share > 0.0 {
                roster.share = share;
                rosters.push(roster);
                team.committee.add_weights_to(&mut weights)?;
            }
        }
        Ok(((rosters, weights), recipes.into()))
    }

    fn reactions(&self, session: &Session, table: &Compact, settled: &Settled) -> Result<Vec<Reaction>> {
        let (held, mut reactions) = (&settled.plan.held, Vec::new());
        for (way, name) in [
            (Disturbance::Moved, "One number moved by 20 standard deviations"),
            (Disturbance::Rescaled, "One number multiplied by 1,000"),
            (Disturbance::Noise, "Noise of 2 standard deviations on every number"),
            (Disturbance::Shuffle, "Each value taken from another row"),
        ] {
            let rows = Vec::from_iter(held.iter().copied().step_by(held.len() / TRIED + 1));
            let cells = table.disturbed(&rows, &[way], held, session.seed.fork("report", 0));
            let changed = |&index: &usize| {
                cells.row(index).iter().zip(table.cells.row(rows[index])).any(|(a, b)| a.to_bits() != b.to_bits())
            };
            let changed = Vec::from_iter((0..rows.len()).filter(changed));
            let (rows, cells) =
                (Vec::from_iter(changed.iter().map(|&index| rows[index])), cells.select(ndarray::Axis(0), &changed));
            if rows.is_empty() {
                continue;
            }
            let ask = |team: &super::team::Team<_>| {
                team.in_place_of(&rows, &table.schema.expand(cells.view(), team.committee.roster.role))
            };
            let teams = self.predictors.iter().map(ask).collect::<Result<_>>()?;
            let novelty = self.detectors.as_ref().map(ask).transpose()?.as_ref().map(novelty);
            reactions
                .push(settled.reaction(name, &Evidence { teams, novelty, flags: range_flags(table, &cells), rows })?);
        }
        Ok(reactions)
    }
}

/// The checks that the numbers of compact rows fail.
fn range_flags(table: &Compact, cells: &Array2<f32>) -> Vec<Option<crate::calibration::Flag>> {
    let (mut numbers, mut columns) = (Schema { features: Vec::new(), ..table.schema.clone() }, Vec::new());
    for (column, scale) in table.measures() {
        numbers.features.push(table.schema.features[column].clone());
        columns.push(Values::Numbers(
            cells.column(column).iter().map(|&value| f64::from(value) * scale.std + scale.mean).collect(),
        ));
    }
    numbers.flags(&Vec::from_iter(&columns), 0..cells.nrows())
}
