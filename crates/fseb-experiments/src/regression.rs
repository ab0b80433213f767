//! Training, prediction and scores for a table with numeric targets.

use anyhow::{Result, ensure};
use fseb_data::{Dataset, Seed, Standardiser};
use fseb_metrics::{Detection, Gaussians};
use fseb_models::Mlp;
use fseb_objectives::Gaussian;
use fseb_report::{Axis, Panel};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::classification::{AUROC, NLL};
use crate::contexts::TableContexts;
use crate::results::{Scores, scores_of};
use crate::run::{Fitted, Problem, Run};
use crate::settings::MlpSettings;
use crate::table::Column;

pub(crate) type Table = Dataset<Array2<f32>, Array2<f32>>;

pub(crate) const RMSE: Column = Column::number("rmse", "RMSE", 3);
pub(crate) const COLUMNS: &[Column] = &[
    RMSE,
    NLL,
    Column::number("calibrated_nll", "Rescaled NLL", 3),
    Column::percent("calibrated_coverage", "In 90% band, %"),
    AUROC,
];

pub(crate) const LEVELS: [f64; 10] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99];
/// The coverage at each of [`LEVELS`].
pub(crate) type Coverage = Vec<f64>;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Variance {
    /// In standardised units.
    Fixed {
        std: f64,
    },
    Learned {
        beta: f64,
    },
}

/// Trained on standardised inputs and targets, and asked in their own units.
pub(crate) struct Regressor {
    pub fitted: Fitted<Mlp>,
    pub inputs: Standardiser,
    targets: Standardiser,
    likelihood: Gaussian,
}

impl Regressor {
    pub(crate) fn fit<E>(run: &Run<E>, parts: (&MlpSettings, &TableContexts, Variance), train: &Table) -> Result<Self> {
        let (network, contexts, variance) = parts;
        let method = run.settings.method;
        ensure!(!method.needs_classes(), "{method} is for classes, and this target is a number");
        let likelihood = match variance {
            Variance::Fixed { std } => Gaussian::fixed(std),
            Variance::Learned { beta } => Gaussian::learned_with_beta(beta),
        }?;
        let (inputs, targets) = (Standardiser::fit(train.inputs().view())?, Standardiser::fit(train.targets().view())?);
        let train =
            Table::new(inputs.standardise(train.inputs().clone())?, targets.standardise(train.targets().clone())?)?;
        let (width, outputs) = (train.inputs().ncols(), likelihood.outputs(train.targets().ncols()));
        let fitted = run.fit(&Problem {
            model: &|seed: Seed| network.init(width, outputs, seed, run.device),
            likelihood,
            data: &train,
            contexts: &|| contexts.sampler(&run.settings.context, &train.shared_inputs()),
        })?;
        Ok(Self { fitted, inputs, targets, likelihood })
    }

    pub(crate) fn predict(&self, inputs: &Array2<f32>) -> Result<Gaussians> {
        let outputs = self.fitted.ensemble.predict(&self.inputs.standardise(inputs.clone())?)?;
        let [means, variances] = self.likelihood.moments(outputs.view())?;
        Ok(Gaussians::from_draws(means.view(), variances.view())?
            .in_units(&self.targets.mean(), &self.targets.std())?)
    }

    /// The scores on `held`, also after the variance is rescaled on `calibration`. Outside rows are ranked by their variance.
    pub(crate) fn score(
        &self,
        calibration: &Table,
        held: &Table,
        outside: Option<&Array2<f32>>,
    ) -> Result<(Scores, Coverage)> {
        let scale = self.predict(calibration.inputs())?.against(calibration.targets().view())?.variance_scale();
        let raw = self.predict(held.inputs())?;
        let rescaled = raw.with_variance_scale(&scale)?;
        let calibrated = rescaled.against(held.targets().view())?;

        let mut scores = scores_of(raw.against(held.targets().view())?.summary())?;
        let changed = scores_of(calibrated.summary())?.into_iter().filter(|(key, _)| key != "n" && key != "rmse");
        scores.extend(changed.map(|(key, value)| (format!("calibrated_{key}"), value)));
        if let Some(outside) = outside {
            let detection = Detection::new(&raw.uncertainty(), &self.predict(outside)?.uncertainty())?;
            scores.insert(AUROC.key.into(), detection.auroc().into());
        }
        let coverage = LEVELS.iter().map(|&level| Ok(calibrated.intervals(level)?.coverage)).collect::<Result<_>>()?;
        Ok((self.fitted.with_facts(scores), coverage))
    }
}

/// What intervals cover against what they promise. Each curve has a name and a colour.
pub(crate) fn coverage_panel<'a>(title: &str, curves: impl Iterator<Item = (&'a str, usize, &'a Coverage)>) -> Panel {
    let empty = Panel::new(title, Axis::new("promised", 0.0..1.0), Axis::new("covered", 0.0..1.0));
    curves.fold(empty.guide("", [(0.0, 0.0), (1.0, 1.0)]), |panel, (name, colour, coverage)| {
        panel.line(name, colour, LEVELS.into_iter().zip(coverage.clone()))
    })
}
