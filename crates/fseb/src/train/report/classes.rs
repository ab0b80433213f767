//! The tables of a classifier.

use std::collections::BTreeMap;

use fseb_report::{Report, Table};

use super::{percent, table};
use crate::Answer;
use crate::train::settle::Settled;

/// With more classes, a confusion matrix is too wide to read.
const WIDEST: usize = 15;

pub(super) fn sections(page: Report, names: &[String], settled: &Settled) -> Report {
    // For each class: its examples, and how many were right, covered and abstained on.
    let (mut tallies, mut confusions) = (vec![[0_usize; 4]; names.len()], BTreeMap::<(usize, usize), usize>::new());
    for (prediction, &truth) in settled.predictions.iter().zip(&settled.truths) {
        let Answer::Class { class, .. } = prediction.answer else { continue };
        let facts = [true, class == truth as usize, prediction.answer.covers(truth), prediction.abstain.is_some()];
        tallies[truth as usize].iter_mut().zip(facts).for_each(|(tally, fact)| *tally += usize::from(fact));
        *confusions.entry((truth as usize, class)).or_default() += 1;
    }
    let rows = names.iter().zip(&tallies).map(|(name, &[count, right, covered, abstained])| {
        let share = |part: usize| if count == 0 { String::new() } else { percent(part as f64 / count as f64) };
        [name.clone(), count.to_string(), share(right), share(covered), share(abstained)]
    });
    let page = page
        .heading("Each class")
        .table(&table(["Class", "Examples", "Recall", "Coverage of 90% sets", "Abstained on"], rows));

    if names.len() > WIDEST {
        let mut mistakes = Vec::from_iter(confusions.into_iter().filter(|((truth, class), _)| truth != class));
        mistakes.sort_by_key(|&(_, count)| usize::MAX - count);
        let rows = mistakes
            .into_iter()
            .take(WIDEST)
            .map(|((truth, class), count)| [names[truth].clone(), names[class].clone(), count.to_string()]);
        return page.heading("The commonest confusions").table(&table(["Truth", "Prediction", "Examples"], rows));
    }
    let row = |truth: usize| {
        let counts = (0..names.len()).map(|class| confusions.get(&(truth, class)).map_or("·".into(), usize::to_string));
        [names[truth].clone()].into_iter().chain(counts).collect()
    };
    let header = ["Truth ↓, prediction →".into()].into_iter().chain(names.iter().cloned()).collect();
    page.heading("Confusion matrix").table(&Table { header, rows: (0..names.len()).map(row).collect() })
}
