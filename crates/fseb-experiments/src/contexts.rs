//! Samplers by the names that recipes give them.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use fseb_context::{Mixture, Noise, ShuffledColumns, Spikes, UniformBox};
use fseb_data::Rows;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::method::Boxed;

/// The mixture that `spec` describes, such as `2*shuffle+box`, of the samplers that `named` makes.
pub(crate) fn mixture<X: Rows>(spec: &str, named: impl Fn(&str) -> Result<Boxed<X>>) -> Result<Boxed<X>> {
    let mut mixture: Option<Mixture<X>> = None;
    for part in spec.split('+') {
        let (weight, name) = part.split_once('*').unwrap_or(("1", part));
        let weight =
            weight.trim().parse().with_context(|| format!("the weight in the context {part:?} is not a number"))?;
        let sampler = named(name.trim())?;
        mixture = Some(match mixture {
            Some(mixture) => mixture.and(weight, sampler)?,
            None => Mixture::of(weight, sampler)?,
        });
    }
    Ok(Box::new(mixture.context("no context is named")?))
}

/// How far the samplers of a standardised table reach.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TableContexts {
    box_margin: f32,
    noise_std: f32,
    spiked_columns: usize,
}

impl Default for TableContexts {
    fn default() -> Self {
        Self { box_margin: 4.0, noise_std: 2.0, spiked_columns: 3 }
    }
}

impl TableContexts {
    pub(crate) fn sampler(&self, spec: &str, table: &Arc<Array2<f32>>) -> Result<Boxed<Array2<f32>>> {
        mixture(spec, |name| {
            Ok(match name {
                "box" => Box::new(UniformBox::around(table.view(), self.box_margin)?),
                "shuffle" => Box::new(ShuffledColumns::new(table.clone())?),
                "noise" => Box::new(Noise::new(table.clone(), self.noise_std)?),
                "spikes" => Box::new(Spikes::new(table.clone(), self.spiked_columns)?),
                _ => bail!("there is no context {name:?} for tables; choose from box, shuffle, noise, spikes"),
            })
        })
    }
}
