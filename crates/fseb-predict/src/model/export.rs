//! A model without what only training, auditing and monitoring need, so that it can be handed to others.

use fseb_decide::Summary;
use fseb_error::Result;
use fseb_message::{counted, listed};

use super::loaded::Model;
use crate::class_means::ClassMeans;
use crate::ensemble::Purpose;
use crate::format::bytes::SavedModel;
use crate::format::manifest::{Inputs, Manifest};
use crate::neighbours::Neighbours;

/// What every export is made from.
#[derive(Debug)]
#[non_exhaustive]
pub struct Export {
    /// It predicts as the whole model does, and has no label, path or row of the training data.
    pub model: SavedModel,
    /// These say in words what predicting needs of single training examples, and what the model therefore keeps.
    pub notes: Vec<String>,
}

impl Model {
    /// Leaves out all that predicting under the model's own decision does not need.
    pub fn for_export(&self) -> Result<Export> {
        let SavedModel { manifest: whole, mut weights, .. } = self.to_saved()?;
        let (folds, ensembles): (Vec<_>, _) =
            whole.ensembles.into_iter().partition(|spec| spec.purpose == Purpose::Folds);
        for spec in folds {
            drop(weights.take_under(&format!("{}.", spec.name)));
        }
        let mut summary = Summary::default();
        summary.scores = whole.summary.scores;
        let Manifest { encoder, decision, policy, given, .. } = whole;
        let mut manifest = Manifest {
            summary,
            encoder,
            decision,
            policy,
            given,
            ..Manifest::new(whole.task, whole.inputs, ensembles)
        };

        let mut notes = Vec::new();
        let calibrated = self.decider.exported();
        let examples = Neighbours::leave_out_examples(&mut weights, calibrated.usual.calibration.uses_distances());
        if examples > 0 {
            let kept = counted(examples, if self.takes_photos() { "training photo" } else { "training text" });
            notes.push(format!(
                "the export holds the features of {kept}, by which it knows unfamiliar ones; much of an example can be \
                 recovered from its features"
            ));
        }
        if ClassMeans::are_among(&weights) {
            notes.push(
                "the export holds the mean features of each class, which for a class of one photo are that photo's"
                    .into(),
            );
        }
        let given_columns = manifest.given_columns();
        if let Inputs::Table(schema) = &mut manifest.inputs {
            let with_rare = schema.conceal_rare_categories(given_columns);
            if !with_rare.is_empty() {
                let columns = listed(&with_rare);
                notes.push(format!(
                    "the export names every category of {columns}, however rare, to tell them from new ones"
                ));
            }
        }
        if let Some(new_keys) = &calibrated.new_keys {
            notes.push(format!("the export can tell whether training had a given value of {}", new_keys.key));
        }
        Ok(Export { model: SavedModel::new(manifest, calibrated, weights), notes })
    }
}
