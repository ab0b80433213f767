//! Whether a target is a class or a number, and its classes or its scale.

use fseb_data::table::{Kind, MAX_CATEGORIES, TableFile, Unused, Values, category_key};

use super::Data;
use crate::error::{At, listed};
use crate::task::Task;
use crate::train::TaskKind;
use crate::train::plan::FEWEST;
use crate::train::session::Session;
use crate::{Error, Result};

pub(in crate::train) const MAX_CLASSES: usize = 1000;
/// A target with no more distinct whole numbers than this is taken for classes.
const FEW: usize = 10;

/// How the target column is to be read.
pub(super) fn kind(session: &Session, file: &TableFile, column: usize) -> Result<Kind> {
    let (guess, name) = (file.guess(column), file.names()[column]);
    let (task, why) = match session.config.task {
        _ if guess.unused == Some(Unused::Empty) => {
            return Err(format!("the target {name:?} has no values")).at(file.path());
        }
        Some(task) => (task, "that was asked for".to_owned()),
        None if guess.kind == Kind::Category
            && guess.distinct <= MAX_CLASSES
            && guess.distinct > 2 * FEW
            && guess.unused.is_some() =>
        {
            let why = guess.unused.map(|unused| unused.to_string()).unwrap_or_default();
            let cause = format!("the target {name:?} is neither numbers nor classes that repeat: {why}");
            return Err(format!("{cause}\n  help: choose another --target, or insist with --task classify"))
                .at(file.path());
        }
        None if matches!(guess.kind, Kind::Date | Kind::Time) => {
            return Err(format!(
                "the target {name:?} holds dates or times\n  help: turn it into a number, such as of days"
            ))
            .at(file.path());
        }
        None if guess.kind != Kind::Number => (TaskKind::Classify, "it holds names".to_owned()),
        None if guess.whole_numbers && guess.distinct <= FEW || guess.distinct <= 2 => (
            TaskKind::Classify,
            format!("it holds only {} distinct numbers (--task regress overrules this)", guess.distinct),
        ),
        None => (TaskKind::Regress, "it holds measurements (--task classify overrules this)".to_owned()),
    };
    if task == TaskKind::Classify && guess.distinct > MAX_CLASSES {
        let count =
            if guess.distinct > MAX_CATEGORIES { format!("over {MAX_CATEGORIES}") } else { guess.distinct.to_string() };
        let help = "merge the rare ones, choose another --target, or for numbers pass --task regress";
        return Err(format!("the target {name:?} has {count} classes, and the limit is {MAX_CLASSES}\n  help: {help}"))
            .at(file.path());
    }
    session.note(format!(
        "{name}: the target, {}, as {why}",
        if task == TaskKind::Classify { "a class" } else { "a number" }
    ));
    Ok(if task == TaskKind::Classify { Kind::Category } else { Kind::Number })
}

/// The classes in order: numbers by size, and then names.
pub(super) fn classes(values: &Values) -> Option<Vec<String>> {
    let Values::Names { names, .. } = values else { return None };
    let number = |name: &String| category_key(name).parse::<f64>().unwrap_or(f64::INFINITY);
    let mut names = names.clone();
    names.sort_by(|a, b| number(a).total_cmp(&number(b)).then_with(|| category_key(a).cmp(&category_key(b))));
    Some(names)
}

impl Data {
    /// The task, and each row's class index or standardised value.
    pub(super) fn task(&self, session: &Session) -> Result<(Task, Vec<f32>)> {
        let (name, known) = (&self.target.0, &self.truths[..self.held_from.unwrap_or(self.truths.len())]);
        if known.len() < FEWEST {
            return Err(Error::Unfit(format!(
                "training needs at least {FEWEST} rows with a target, and there are {}",
                known.len()
            )));
        } else if known.iter().all(|&truth| truth == known[0]) {
            let value = self
                .classes
                .as_ref()
                .map_or(known[0].to_string(), |classes| format!("the single class {:?}", classes[known[0] as usize]));
            return Err(Error::Unfit(format!(
                "the target {name:?} is {value} in every row, so there is nothing to learn"
            )));
        }
        let Some(classes) = &self.classes else {
            let known = ndarray::aview1(known);
            let (mean, std) = (known.mean().unwrap_or_default(), known.std(0.0));
            if !(std * std).is_normal() {
                return Err(Error::Unfit(format!(
                    "the values of the target {name:?} are too large or too small to work with; rescale them"
                )));
            }
            return Ok((
                Task::Regress { mean, std },
                self.truths.iter().map(|truth| ((truth - mean) / std) as f32).collect(),
            ));
        };
        session.note(format!("{name}: {} classes, {}", classes.len(), listed(classes)));
        warn_of_rare_classes(session, classes, known.iter().map(|&class| class as usize));
        Ok((Task::Classify { classes: classes.clone() }, self.truths.iter().map(|&class| class as f32).collect()))
    }
}

pub(in crate::train) fn warn_of_rare_classes(
    session: &Session,
    classes: &[String],
    labels: impl Iterator<Item = usize>,
) {
    let mut counts = vec![0; classes.len()];
    labels.for_each(|class| counts[class] += 1);
    for (count, amount) in [(0, "no example"), (1, "only one example")] {
        let rare = Vec::from_iter(classes.iter().zip(&counts).filter(|class| *class.1 == count).map(|class| class.0));
        if !rare.is_empty() {
            session
                .warn(format!("there is {amount} of the class {}, too few to both learn and check it", listed(&rare)));
        }
    }
}
