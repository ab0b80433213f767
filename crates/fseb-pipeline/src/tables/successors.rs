//! The networks of a table that go on from those of an older model.

use std::sync::Arc;

use fseb_context::{Mixture, Sampler};
use fseb_decide::AnyTask;
use fseb_error::{Error, Result};
use fseb_folds::{Succession, sampler_from_fn};
use fseb_inputs::{Coding, Encoding, Schema};
use fseb_models::{MlpConfig, NetworkSpec, Weights};
use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::compact::{CompactTable, embedded_columns};
use super::text_networks::with_noisy_text;

/// The numbers of a known row get noise of this many standard deviations, so that it stands for the rows around it.
const NOISE: f32 = 0.3;
/// This many context points lie near known rows, for each that lies away from the data.
const NEAR_FOR_EACH_FAR: f64 = 3.0;

/// The old networks, in the shape that the new table and task need. Each still computes what it did.
pub(super) struct OldNetworks {
    pub encoding: Encoding,
    pub network: MlpConfig,
    pub members: Vec<Weights>,
}

impl OldNetworks {
    pub(super) fn of(&Succession { old, spec, .. }: &Succession, schema: &Schema, task: &AnyTask) -> Result<Self> {
        let (NetworkSpec::Mlp(network), Some(old_schema)) = (&spec.network, old.manifest.inputs.schema()) else {
            return Err(Error::Unfit("the old model takes photos, not a table".into()));
        };
        let encoding = spec.encoding;
        let mut members = old.members(spec, task)?;
        for weights in &mut members {
            let (name, axis, sources) = if encoding == Encoding::Embedded {
                ("embedding.steps", Axis(0), schema.vectors_in(old_schema))
            } else {
                let first = if weights.get("hidden.0.weight").is_some() { "hidden.0.weight" } else { "head.weight" };
                (first, Axis(1), schema.inputs_in(old_schema, encoding))
            };
            weights.rearrange(name, axis, &sources, |_| 0.0).map_err(Error::other)?;
        }
        let network = network.reshaped(schema.width(encoding), embedded_columns(schema), task.outputs());
        Ok(Self { encoding, network, members })
    }
}

/// Adds points near the `known` rows to the usual contexts, which lie `far` from the data.
pub(super) fn with_known_rows(
    far: Box<dyn Sampler<Array2<f32>>>,
    table: &Arc<CompactTable>,
    known: Vec<usize>,
    encoding: Encoding,
) -> Result<Box<dyn Sampler<Array2<f32>>>> {
    let table = table.clone();
    let near = sampler_from_fn(move |count, seed| {
        let mut stream = seed.stream("near known rows");
        let rows: Vec<_> = (0..count).map(|_| known[stream.random_range(0..known.len())]).collect();
        let mut cells = table.cells.select(Axis(0), &rows);
        for (feature, mut column) in table.schema.features.iter().zip(cells.columns_mut()) {
            if let Coding::Number(_) = feature.coding {
                column.mapv_inplace(|value| value + NOISE * stream.sample::<f32, _>(StandardNormal));
            }
        }
        Ok(with_noisy_text(table.schema.expand(cells.view(), encoding), table.schema.text_width(), seed))
    });
    let mixture = Mixture::of(1.0, far).and_then(|mixture| mixture.and(NEAR_FOR_EACH_FAR, near));
    Ok(Box::new(mixture.map_err(Error::other)?))
}
