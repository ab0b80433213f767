//! What all imports from the files of `transformers` share.

use ndarray::{ArrayD, Axis};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Weights};

/// Moves layers from the names that `transformers` gives them to ours.
pub(super) struct Renaming {
    pub from: Weights,
    pub to: Weights,
}

impl Renaming {
    pub(super) fn new(from: Weights) -> Self {
        Self { from, to: Weights::default() }
    }

    pub(super) fn take(&mut self, name: &str) -> Result<ArrayD<f32>, Error> {
        self.from.remove(name).ok_or_else(|| Error::MissingTensor(name.into()))
    }

    /// Moves the weight and the bias of a layer.
    pub(super) fn layer(&mut self, old: &str, new: &str) -> Result<(), Error> {
        for part in ["weight", "bias"] {
            let values = self.take(&format!("{old}.{part}"))?;
            self.to.insert(format!("{new}.{part}"), values);
        }
        Ok(())
    }

    /// Joins the three `layers` under `old` that make the queries, the keys and the values into one.
    pub(super) fn query_key_value(&mut self, old: &str, layers: [&str; 3], new: &str) -> Result<(), Error> {
        for part in ["weight", "bias"] {
            let [query, key, value] = layers.map(|layer| self.take(&format!("{old}.{layer}.{part}")));
            let joined = ndarray::concatenate(Axis(0), &[query?.view(), key?.view(), value?.view()]);
            let joined = joined.map_err(|_| Error::Weights(format!("the layers of {old} differ in shape")))?;
            self.to.insert(format!("{new}.{part}"), joined.as_standard_layout().into_owned());
        }
        Ok(())
    }
}

/// The keys of a hub's `config.json` that say what kind of network it is.
#[derive(Deserialize)]
struct HubKind {
    model_type: Option<String>,
    /// DistilBERT has the second name.
    #[serde(alias = "activation")]
    hidden_act: Option<String>,
}

/// Returns the `model_type` of a hub's `config.json`, which must be one of those that are `known`.
pub(super) fn model_type(json: &[u8], known: &[&str]) -> Result<String, Error> {
    let kind: HubKind = parse_hub_config(json)?;
    let found = kind.model_type.unwrap_or_default();
    if !known.contains(&found.as_str()) {
        return Err(Error::Config(format!("its model_type is {found:?}, and not {}", known.join(" or "))));
    }
    if let Some(activation) = kind.hidden_act.filter(|activation| activation != "gelu") {
        return Err(Error::Config(format!("its hidden_act is {activation:?}, and not \"gelu\"")));
    }
    Ok(found)
}

pub(super) fn parse_hub_config<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json).map_err(|error| Error::Config(error.to_string()))
}
