//! Training and prediction for a table with numeric targets.

use anyhow::Result;
use fseb_data::{Dataset, Seed, Standardiser};
use fseb_metrics::Gaussians;
use fseb_models::Mlp;
use fseb_objectives::Gaussian;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::contexts::TableContexts;
use crate::run::{Fitted, Problem, Run};
use crate::settings::MlpSettings;
use crate::table::Column;

pub(crate) type Table = Dataset<Array2<f32>, Array2<f32>>;

pub(crate) const RMSE: Column = Column::number("rmse", "RMSE", 3);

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
}
