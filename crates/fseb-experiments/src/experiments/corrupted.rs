//! The scores of a classifier on corrupted images.

use anyhow::Result;
use fseb_data::{Dataset, Images, Seed, Source};
use fseb_datasets::{self as datasets, Corruption};

use crate::classification::{ACCURACY, ECE, NLL, SELECTIVE_AUC};
use crate::images::{Classify, ImageSetup, corruptions_among};
use crate::results::{Scores, scores_of};
use crate::run::Run;
use crate::settings::ScoreOn;
use crate::table::Column;

pub(super) const KEY: &str = "corruptions";

/// Means over the severities of the seven core corruptions, and of all that were scored.
pub(super) const MEANS: &[Column] = &[
    Column::percent("core_corrupted_accuracy", "Core corruptions: accuracy %"),
    Column::percent("core_corrupted_selective_auc_paper", "selective AUC %"),
    Column::percent("corrupted_accuracy", "All corruptions: accuracy %"),
    Column::percent("corrupted_selective_auc_paper", "selective AUC %"),
    Column::number("corrupted_nll", "NLL", 3),
    Column::percent("corrupted_ece", "ECE %"),
];

/// The scores on the first images of `held`, at each severity of each corruption, and their [`MEANS`].
///
/// The official files hold test images, so a validation run never reads them.
pub(super) fn score(run: &Run<ImageSetup>, classify: &Classify, held: &Dataset<Images>) -> Result<Scores> {
    let setup = &run.settings.setup;
    if setup.corrupted_images == 0 {
        return Ok(Scores::new());
    }
    let first = |set: &Dataset<Images>| set.select(&Vec::from_iter(0..set.examples().min(setup.corrupted_images)));
    let clean = first(held)?;
    let mut all = Vec::new();
    for (index, &corruption) in Corruption::BENCHMARK.iter().enumerate() {
        let official = setup.score_on == ScoreOn::Test && datasets::Cifar10C.has(corruption, run.store);
        if !official && !corruption.can_be_regenerated() {
            continue;
        }
        let published = official.then(|| datasets::Cifar10C.load(corruption, run.store)).transpose()?;
        for severity in 1..=Corruption::SEVERITIES {
            // Every run sees the same images.
            let seed = Seed::new(0).at(severity).fork("corruption", index);
            let set = match &published {
                Some(severities) => first(&severities[severity - 1])?,
                None => clean.with_inputs(corruption.apply(clean.inputs().clone(), severity, seed)?)?,
            };
            let mut scores = scores_of(classify(set.inputs())?.predictions.against(set.targets())?.summary())?;
            scores.extend([
                ("corruption".into(), corruption.to_string().into()),
                ("severity".into(), severity.into()),
                ("regenerated".into(), (!official).into()),
                ("in_contexts".into(), corruptions_among(run.settings).contains(&corruption).into()),
            ]);
            all.push(scores);
        }
    }

    // The core corruptions come first, and none of them is ever left out.
    let core = &all[..Corruption::CORE.len() * Corruption::SEVERITIES];
    let mut scores = Scores::new();
    for (prefix, parts) in [("core_corrupted", core), ("corrupted", &all[..])] {
        for Column { key, .. } in [ACCURACY, SELECTIVE_AUC, NLL, ECE] {
            let sum: f64 = parts.iter().filter_map(|part| part[key].as_f64()).sum();
            scores.insert(format!("{prefix}_{key}"), (sum / parts.len() as f64).into());
        }
    }
    scores.insert(KEY.into(), all.into());
    Ok(scores)
}
