//! Whether a target is a class, a number or tags, and its classes or its scale.

use crate::splits::SplitPlan;
use fseb_decide::{AnyTask, Classes, Numbers, Target, Task};
use fseb_error::{Error, Result};
use fseb_message::{Message, listed, message};
use fseb_table::{Kind, MAX_CATEGORIES, Series, Unused, Values};

use super::columns::{InputColumn, TableColumns};
use super::numbered_classes::are_unordered;
use super::settings::{ColumnSettings, TaskKind};
use crate::labels::{Labels, MAX_CLASSES, warn_of_rare_classes};
use crate::log::Log;
use crate::splits::MIN_EXAMPLES;
use crate::tags::{TagLabels, advice_of_tags, looks_like_tags, suggest_tags};

/// A target with no more distinct whole numbers than this is taken for classes.
const FEW_VALUES: usize = 10;

/// What the target column seems to hold.
pub(crate) struct TargetSurvey<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub unused: Option<Unused>,
    pub distinct: usize,
    pub whole_numbers: bool,
    /// Whether its numbers are spelt like codes.
    pub codes: bool,
}

/// Whether a target is read as categories or as numbers, and why.
pub(crate) struct TargetChoice {
    pub kind: Kind,
    why: Message,
    asked: Option<TaskKind>,
}

impl TargetChoice {
    /// Says what the target is. Numbers first become classes if the inputs show that they have no order.
    pub(crate) fn settle(self, target: Series, inputs: &[InputColumn], log: &Log) -> Series {
        let name = target.name();
        if let Values::Numbers(numbers) = target.values()
            && self.asked.is_none()
            && !target.notation().is_duration
            && are_unordered(numbers, inputs)
        {
            let regress = Message::setting_with_value("task", "regress");
            log.note(message![
                "{name}: the target, a class, as its numbers show no order (",
                regress,
                " overrules this)"
            ]);
            return target.to_categories();
        }
        let what = match self.kind {
            Kind::Number => "a number",
            _ if self.asked == Some(TaskKind::Tags) => "any number of tags",
            _ => "a class",
        };
        log.note(message!["{name}: the target, {what}, as ", self.why]);
        target
    }
}

impl TargetSurvey<'_> {
    /// `asked` is the user's choice.
    pub(crate) fn choose(&self, asked: Option<TaskKind>) -> Result<TargetChoice, Message> {
        let Self { name, distinct, .. } = *self;
        if self.unused == Some(Unused::Empty) {
            return Err(format!("the target {name:?} has no values").into());
        }
        let (task, why) = match asked {
            Some(task) => (task, "that was asked for".into()),
            None => self.likely_task()?,
        };
        if task == TaskKind::Regress {
            return Ok(TargetChoice { kind: Kind::Number, why, asked });
        }
        if distinct > MAX_CLASSES && task != TaskKind::Tags {
            let count = if distinct > MAX_CATEGORIES { format!("over {MAX_CATEGORIES}") } else { distinct.to_string() };
            let target = Message::setting("target");
            let regress = Message::setting_with_value("task", "regress");
            let help = message!["merge the rare ones, choose another ", target, ", or for numbers pass ", regress];
            return Err(
                message!["the target {name:?} has {count} classes, and the limit is {MAX_CLASSES}"].with_help(help)
            );
        }
        Ok(TargetChoice { kind: Kind::Category, why, asked })
    }

    /// The task that the values suggest, and the reason.
    fn likely_task(&self) -> Result<(TaskKind, Message), Message> {
        let Self { name, distinct, whole_numbers, .. } = *self;
        let classify = Message::setting_with_value("task", "classify");
        let regress = Message::setting_with_value("task", "regress");
        match (self.kind, self.unused.filter(|&unused| unused != Unused::Subject)) {
            (Kind::Category, Some(unused)) if distinct > 2 * FEW_VALUES && distinct <= MAX_CLASSES => {
                let cause = format!("the target {name:?} is neither numbers nor classes that repeat: {unused}");
                Err(Message::from(cause).with_help(message![
                    "choose another ",
                    Message::setting("target"),
                    ", or insist with ",
                    classify
                ]))
            }
            _ if self.codes && distinct <= 5 * FEW_VALUES => {
                Ok((TaskKind::Classify, message!["its numbers are spelt like codes (", regress, " overrules this)"]))
            }
            (Kind::Date | Kind::Time, _) => Err(message!["the target {name:?} holds dates or times"]
                .with_help("turn it into a number, such as of days")),
            (Kind::Number, _) if distinct <= 2 || whole_numbers && distinct <= FEW_VALUES => Ok((
                TaskKind::Classify,
                message!["it holds only {distinct} distinct numbers (", regress, " overrules this)"],
            )),
            (Kind::Number, _) => {
                Ok((TaskKind::Regress, message!["it holds measurements (", classify, " overrules this)"]))
            }
            _ if self.codes => {
                Ok((TaskKind::Regress, message!["it holds many padded numbers (", classify, " overrules this)"]))
            }
            _ => Ok((TaskKind::Classify, "it holds names".into())),
        }
    }
}

/// Reads the tags if they were asked for, and makes the target a column that has one category for each set of them.
pub(crate) fn take_tags(
    target: &mut Series,
    training_rows: usize,
    settings: &ColumnSettings,
    log: &Log,
) -> Result<Option<TagLabels>> {
    match settings.task {
        Some(TaskKind::Tags) => {
            let counts_case = settings.is_case_sensitive(target.name()) == Some(true);
            let tags = TagLabels::read(target, training_rows, counts_case, log)?;
            *target = tags.to_categories(target.name());
            Ok(Some(tags))
        }
        Some(_) => Ok(None),
        None => suggest_tags(target.name(), target.values(), log).map(|()| None),
    }
}

/// Puts a better cause in place of this one, if the target that was refused seems to hold tags.
pub(crate) fn or_advice_of_tags(cause: Message, name: &str, cells: &Values) -> Message {
    if !looks_like_tags(cells) {
        return cause;
    }
    message!["the target {name:?} seems to hold tags, in too many combinations to be classes"]
        .with_help(advice_of_tags())
}

/// Refuses a table that has too few rows, or nothing to learn, before it is split.
pub(crate) fn check_target(columns: &TableColumns) -> Result<()> {
    let training = &columns.target.truths[..columns.validation_start.unwrap_or(columns.rows())];
    if training.len() > 1 {
        check_variety(columns, training, "row")?;
    }
    if training.len() < MIN_EXAMPLES {
        let cause =
            format!("training needs at least {MIN_EXAMPLES} rows with a target, and there are {}", training.len());
        return Err(Error::Unfit(cause.into()));
    }
    Ok(())
}

fn check_variety(columns: &TableColumns, training: &[f64], rows: &str) -> Result<()> {
    let target = &columns.target;
    let name = &target.name;
    let first = training[0];
    if training.iter().all(|&truth| truth == first) {
        let value = match &target.classes {
            _ if target.tags.is_some() => "the same set of tags".into(),
            Some(classes) => format!("the single class {:?}", classes[first as usize]),
            None => first.to_string(),
        };
        return Err(Error::Unfit(message![
            "the target {name:?} is {value} in every {rows}, so there is nothing to learn"
        ]));
    }
    Ok(())
}

/// Makes the task and the targets. The scale, the bins and the limits of a regression are those of its training rows, as
/// are the base rates of classes or tags.
pub(crate) fn labels_of(columns: &TableColumns, plan: &SplitPlan, log: &Log) -> Result<Labels> {
    let rows = plan.training();
    let target = &columns.target;
    let name = &target.name;
    let training: &[f64] = &rows.iter().map(|&row| target.truths[row]).collect::<Vec<_>>();
    check_variety(columns, training, "row that is not held out")?;
    if let Some(tags) = &target.tags {
        return Ok(tags.labels(rows, &plan.by_weight(rows), log));
    }
    if let Some(classes) = &target.classes {
        let targets: Vec<_> = target.truths.iter().map(|&class| Target::Class(class as usize)).collect();
        log.note(format!("{name}: {} classes, {}", classes.len(), listed(classes)));
        warn_of_rare_classes(classes, &rows.iter().map(|&row| targets[row]).collect::<Vec<_>>(), log);
        let by_weight: Vec<_> = plan.by_weight(rows).into_iter().map(|row| targets[row]).collect();
        return Ok(Labels { task: AnyTask::Classify(Classes::with_base_rates(classes.clone(), &by_weight)), targets });
    }
    let Some(task) = Numbers::of(training) else {
        let cause = format!("the values of the target {name:?} are too large or too small to work with; rescale them");
        return Err(Error::Unfit(cause.into()));
    };
    match task.bins.as_ref().map_or((None, None), |bins| (bins.lowest, bins.highest)) {
        (Some(lowest), Some(highest)) => log.note(format!("{name}: predictions stay from {lowest} to {highest}")),
        (Some(lowest), None) => log.note(format!("{name}: predictions are at least {lowest}")),
        (None, Some(highest)) => log.note(format!("{name}: predictions are at most {highest}")),
        (None, None) => {}
    }
    let targets = target.truths.iter().map(|&value| task.target(value.into())).collect();
    Ok(Labels { task: AnyTask::Regress(task), targets })
}
