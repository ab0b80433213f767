//! Samplers by the names that recipes give them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fseb_context::Sampler;
use fseb_context::{Mixture, Noise, ShuffledColumns, Spikes, UniformBox};
use fseb_data::Rows;
use fseb_objectives::{Input, Network};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// The weights and names in a `spec` such as `2*shuffle+box`, which must be among `known`.
pub(crate) fn parts<'a>(spec: &'a str, known: &[&str]) -> Result<Vec<(f64, &'a str)>> {
    let part = |part: &'a str| {
        let (weight, name) =
            part.split_once('*').map_or(("1", part.trim()), |(weight, name)| (weight.trim(), name.trim()));
        ensure!(known.contains(&name), "there is no context {name:?} here; choose from {}", known.join(", "));
        let weight = weight.parse().ok().filter(|weight: &f64| weight.is_finite() && *weight > 0.0);
        Ok((weight.with_context(|| format!("the weight in the context {part:?} is not a positive number"))?, name))
    };
    spec.split('+').map(part).collect()
}

/// The mixture that `spec` describes, of the samplers that `named` makes for the `known` names.
pub(crate) fn mixture<X: Rows>(
    spec: &str,
    known: &[&str],
    named: impl Fn(&str) -> Result<Boxed<X>>,
) -> Result<Boxed<X>> {
    let parts = parts(spec, known)?;
    let mut mixture = Mixture::of(parts[0].0, named(parts[0].1)?)?;
    for &(weight, name) in &parts[1..] {
        mixture = mixture.and(weight, named(name)?)?;
    }
    Ok(Box::new(mixture))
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
    pub(crate) const NAMES: &[&str] = &["box", "shuffle", "noise", "spikes"];

    pub(crate) fn sampler(&self, spec: &str, table: &Arc<Array2<f32>>) -> Result<Boxed<Array2<f32>>> {
        mixture(spec, Self::NAMES, |name| {
            Ok(match name {
                "box" => Box::new(UniformBox::around(table.view(), self.box_margin)?),
                "shuffle" => Box::new(ShuffledColumns::new(table.clone())?),
                "noise" => Box::new(Noise::new(table.clone(), self.noise_std)?),
                _ => Box::new(Spikes::new(table.clone(), self.spiked_columns)?),
            })
        })
    }
}

pub(crate) type Host<N> = <<N as Network>::Input as Input>::Host;

pub(crate) type Boxed<X> = Box<dyn Sampler<X>>;
