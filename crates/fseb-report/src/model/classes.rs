//! The tables of a classifier: how it does on each class, and which classes it confuses.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fseb_decide::{Answer, HeldOut};
use fseb_message::percent;

use super::formatting::table;
use crate::page::{Report, Table};

/// With more classes than this, a confusion matrix is too wide to read, and the commonest confusions are listed.
const WIDEST_MATRIX: usize = 15;

/// Counts of the held-out examples of one class.
#[derive(Clone, Default)]
struct Tally {
    examples: usize,
    /// The number of examples of any class that were predicted to be of this one.
    named: usize,
    right: usize,
    covered: usize,
    abstained: usize,
}

/// The number of examples for each pair of a true and a predicted class.
type Confusions = BTreeMap<(usize, usize), usize>;

pub(super) fn add_class_tables(page: Report, classes: &[String], held_out: &HeldOut) -> Report {
    let mut tallies = vec![Tally::default(); classes.len()];
    let mut confusions = Confusions::new();
    for (prediction, truth) in held_out.pairs() {
        let Answer::Class { class, .. } = prediction.answer else { continue };
        let true_class = truth.class();
        tallies[class].named += 1;
        let tally = &mut tallies[true_class];
        tally.examples += 1;
        tally.right += usize::from(class == true_class);
        tally.covered += usize::from(prediction.answer.covers(truth));
        tally.abstained += usize::from(prediction.abstain.is_some());
        *confusions.entry((true_class, class)).or_default() += 1;
    }
    let page = page.heading("Each class").table(&tally_table(classes, &tallies));
    if classes.len() > WIDEST_MATRIX {
        page.heading("The commonest confusions").table(&commonest_confusions(classes, confusions))
    } else {
        let share_of_truth = |truth: usize, column: usize| {
            let count = column.checked_sub(1).and_then(|predicted| confusions.get(&(truth, predicted)));
            count.map_or(0.0, |&count| count as f64 / tallies[truth].examples as f64)
        };
        page.heading("What it takes for what").shaded_table(&confusion_matrix(classes, &confusions), share_of_truth)
    }
}

fn tally_table(classes: &[String], tallies: &[Tally]) -> Table {
    let rows = classes.iter().zip(tallies).map(|(name, &Tally { examples, named, right, covered, abstained })| {
        let share = |count: usize| if examples == 0 { String::new() } else { percent(count as f64 / examples as f64) };
        let precision = if named == 0 { String::new() } else { percent(right as f64 / named as f64) };
        [name.clone(), examples.to_string(), share(right), precision, share(covered), share(abstained)]
    });
    table(
        ["Class", "Examples", "Found (recall)", "Right when named (precision)", "In its 90% set", "Abstained on"],
        rows,
    )
}

fn commonest_confusions(classes: &[String], confusions: Confusions) -> Table {
    let mut mistakes: Vec<_> = confusions.into_iter().filter(|((truth, predicted), _)| truth != predicted).collect();
    mistakes.sort_by_key(|&(_, count)| Reverse(count));
    mistakes.truncate(WIDEST_MATRIX);
    let mut rows = Vec::new();
    for ((truth, predicted), count) in mistakes {
        rows.push([classes[truth].clone(), classes[predicted].clone(), count.to_string()]);
    }
    table(["Truth", "Prediction", "Examples"], rows)
}

fn confusion_matrix(classes: &[String], confusions: &Confusions) -> Table {
    let row = |truth: usize| {
        let count = |predicted| confusions.get(&(truth, predicted)).map_or("·".into(), usize::to_string);
        [classes[truth].clone()].into_iter().chain((0..classes.len()).map(count)).collect()
    };
    let header = [&["Truth ↓, prediction →".to_owned()], classes].concat();
    Table { header, rows: (0..classes.len()).map(row).collect() }
}
