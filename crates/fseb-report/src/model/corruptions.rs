//! The section on how the model reacts to corrupted inputs.

use fseb_decide::Prediction;
use fseb_message::percent;
use fseb_metrics::Detection;

use super::formatting::table;
use crate::error::Result;
use crate::page::Report;

/// How the model reacts to inputs that were corrupted in one way.
pub struct Reaction {
    corruption: &'static str,
    inputs: usize,
    abstain_rate: f64,
    auroc: f64,
}

impl Reaction {
    /// Compares the predictions for corrupted inputs with those for ordinary ones.
    pub fn new(corruption: &'static str, ordinary: &[Prediction], corrupted: &[Prediction]) -> Result<Self> {
        let uncertainties = |all: &[Prediction]| all.iter().map(|one| one.uncertainty).collect::<Vec<_>>();
        let auroc = Detection::new(&uncertainties(ordinary), &uncertainties(corrupted))?.auroc();
        let abstained = corrupted.iter().filter(|prediction| prediction.abstain.is_some()).count();
        let inputs = corrupted.len();
        Ok(Self { corruption, inputs, abstain_rate: abstained as f64 / inputs as f64, auroc })
    }
}

pub(super) fn add_reactions(page: Report, reactions: &[Reaction], things: &str) -> Report {
    let rows = reactions.iter().map(|Reaction { corruption, inputs, abstain_rate, auroc }| {
        [corruption.to_string(), inputs.to_string(), percent(*abstain_rate), format!("{auroc:.3}")]
    });
    page.heading(&format!("How it reacts to corrupted {things}"))
        .paragraph(
            "The AUROC is the chance that a corrupted input is more uncertain than an ordinary one: 1 is always, and 0.5 is a \
             coin's toss. Some of these corruptions are like the context points of training, and so easier than others would be.",
        )
        .table(&table(["Corruption", "Tried", "Abstained on", "AUROC"], rows))
}
