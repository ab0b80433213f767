//! An ensemble: networks of one kind whose predictions are averaged.

use std::ops::Range;

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_decide::{AnyTask, Distributions, RunningMean};
use fseb_error::{Error, Result};
use fseb_inputs::Encoding;
use fseb_models::{ImageModel, Mlp, NetworkSpec, Weights};
use fseb_network::{Input, Network, device_of, to_host};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// What the outputs of an ensemble mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// It predicts the target.
    Predictor,
    /// It tells out-of-distribution inputs from the training data.
    Detector,
    /// It predicts the target for the rows of a table whose key training did not have.
    NewKeys,
    /// It has the head of each fold, whose mean is the predictor. Only a later training needs them.
    Folds,
}

/// All of an ensemble but its weights. It is part of the model format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EnsembleSpec {
    /// The names of the ensemble's tensors begin with this.
    pub name: String,
    /// What its outputs mean.
    pub purpose: Purpose,
    /// The form of its inputs.
    pub encoding: Encoding,
    /// The shape of each of its networks.
    pub network: NetworkSpec,
    /// The weight of this ensemble among those of the same purpose.
    pub share: f64,
    /// The number of networks in each member: one, or the draws of a variational method.
    pub draws: usize,
    /// The temperature of each member.
    pub temperatures: Vec<f64>,
    /// Whether the variance of a regression includes that of its members' means. Models of format 1 were calibrated
    /// without it.
    #[serde(default)]
    pub adds_disagreement: bool,
}

impl EnsembleSpec {
    /// Describes an ensemble of a single network, with no temperature.
    pub fn single(name: &str, purpose: Purpose, encoding: Encoding, network: NetworkSpec) -> Self {
        Self {
            name: name.into(),
            purpose,
            encoding,
            network,
            share: 1.0,
            draws: 1,
            temperatures: vec![1.0],
            adds_disagreement: true,
        }
    }

    /// The start of the names of one network's tensors.
    pub fn prefix(&self, member: usize, draw: usize) -> String {
        format!("{}.{member}.{draw}.", self.name)
    }
}

/// A network that can be built from its description.
pub trait FromSpec: Network + 'static {
    /// Builds the network, with initial weights that are drawn from `seed`.
    fn from_spec(spec: &NetworkSpec, seed: Seed, device: &Device) -> Result<Self>;

    /// Builds the network, and gives it these weights.
    fn with_weights(spec: &NetworkSpec, weights: &Weights, device: &Device) -> Result<Self> {
        let network = Self::from_spec(spec, Seed::new(0), device)?;
        weights.load_into(network).map_err(Error::other)
    }
}

impl FromSpec for Mlp {
    fn from_spec(spec: &NetworkSpec, seed: Seed, device: &Device) -> Result<Self> {
        match spec {
            NetworkSpec::Mlp(config) => Ok(config.init(seed, device).map_err(Error::other)?),
            _ => Err(Error::Unfit("a network that must be an MLP is of another kind".into())),
        }
    }
}

impl FromSpec for ImageModel {
    fn from_spec(spec: &NetworkSpec, seed: Seed, device: &Device) -> Result<Self> {
        match spec {
            NetworkSpec::Image(config) => Ok(config.init(seed, device).map_err(Error::other)?),
            _ => Err(Error::Unfit("a network that must take images is of another kind".into())),
        }
    }
}

/// Networks of one kind whose predictions are averaged.
#[derive(Debug, Clone)]
pub struct Ensemble<N> {
    /// Its description.
    pub spec: EnsembleSpec,
    /// Each member is a list of draws.
    pub members: Vec<Vec<N>>,
}

impl<N: FromSpec> Ensemble<N> {
    /// Builds the ensemble that `spec` describes, from the weights of a whole model.
    pub fn load(spec: &EnsembleSpec, weights: &Weights, device: &Device) -> Result<Self> {
        let mut members = Vec::new();
        for member in 0..spec.temperatures.len() {
            let load_draw = |draw| N::with_weights(&spec.network, &weights.under(&spec.prefix(member, draw)), device);
            members.push((0..spec.draws).map(load_draw).collect::<Result<_>>()?);
        }
        Ok(Self { spec: spec.clone(), members })
    }

    /// Adds the ensemble's tensors to the weights of a whole model.
    pub fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        for (member, draws) in self.members.iter().enumerate() {
            for (draw, network) in draws.iter().enumerate() {
                weights.insert_all(&self.spec.prefix(member, draw), Weights::of(network).map_err(Error::other)?);
            }
        }
        Ok(())
    }

    /// Averages the distributions of all members. `outputs_of` runs one network.
    pub fn predict(&self, task: &AnyTask, outputs_of: impl FnMut(&N) -> Result<Array2<f32>>) -> Result<Distributions> {
        self.predict_with_members(0..self.members.len(), task, outputs_of)
    }

    /// Averages the distributions of some of the members. `outputs_of` runs one network.
    pub fn predict_with_members(
        &self,
        members: Range<usize>,
        task: &AnyTask,
        mut outputs_of: impl FnMut(&N) -> Result<Array2<f32>>,
    ) -> Result<Distributions> {
        let mut running_mean = None;
        for member in members {
            let draws = self.members[member].iter().map(&mut outputs_of).collect::<Result<Vec<_>>>()?;
            let distributions = task.mixture(&draws, self.spec.temperatures[member])?;
            let rows = distributions.nrows();
            running_mean.get_or_insert_with(|| RunningMean::new(rows, task)).add(0..rows, &distributions);
        }
        let disagreement = if self.spec.adds_disagreement { 1.0 } else { 0.0 };
        Ok(match running_mean {
            Some(members) => members.mean(task, disagreement),
            None => Distributions::zeros((0, task.outputs())),
        })
    }
}

/// A batch of a network's inputs, before it is sent to the device.
pub type HostInput<N> = <<N as Network>::Input as Input>::Host;

/// Runs a network that is in inference mode, and brings its outputs to the host.
pub fn outputs<N: Network>(network: &N, inputs: &HostInput<N>) -> Result<Array2<f32>> {
    let inputs = N::Input::upload(inputs, &device_of(network).map_err(Error::other)?);
    network.check(&inputs).map_err(Error::other)?;
    to_host(network.outputs(inputs)).map_err(Error::other)
}

#[cfg(test)]
mod tests {
    use fseb_models::MlpConfig;
    use ndarray::array;

    use super::*;

    #[test]
    fn members_that_disagree_widen_a_regression_unless_it_was_calibrated_without_that() {
        let network = NetworkSpec::Mlp(MlpConfig::new(1, 2));
        let member = Mlp::from_spec(&network, Seed::new(0), &fseb_network::Backend::Cpu.device().unwrap()).unwrap();
        let predict = |adds_disagreement| {
            let single = EnsembleSpec::single("plain", Purpose::Predictor, Encoding::Plain, network.clone());
            let spec = EnsembleSpec { temperatures: vec![1.0; 2], adds_disagreement, ..single };
            let ensemble = Ensemble { spec, members: vec![vec![member.clone()]; 2] };
            // The members say that the target is a unit Gaussian at 1, and one at 5.
            let mut outputs = [array![[1.0, 0.0]], array![[5.0, 0.0]]].into_iter();
            ensemble
                .predict(&AnyTask::Regress(fseb_decide::Numbers { mean: 0.0, std: 1.0, bins: None }), |_| {
                    Ok(outputs.next().unwrap())
                })
                .unwrap()
        };
        assert_eq!(predict(true), array![[3.0, 5.0]]);
        assert_eq!(predict(false), array![[3.0, 1.0]]);
    }
}
