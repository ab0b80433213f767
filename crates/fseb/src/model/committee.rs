use std::ops::Range;

use burn::tensor::Device;
use fseb_data::Seed;
use fseb_models::{Activation, Mlp, MlpConfig, Weights};
use fseb_objectives::{Input, Network, device_of, to_host};
use ndarray::Array2;

use super::manifest::Roster;
use crate::Result;
use crate::task::{Pooled, Task};

/// Networks of one kind whose predictions are averaged.
#[derive(Debug, Clone)]
pub(crate) struct Committee<N> {
    pub roster: Roster,
    /// The draws of each member.
    pub members: Vec<Vec<N>>,
}

impl<N: Network> Committee<N> {
    /// `network` makes one network from its own weights.
    pub(crate) fn load(roster: &Roster, weights: &Weights, network: impl Fn(&Weights) -> Result<N>) -> Result<Self> {
        let member =
            |member| (0..roster.draws).map(|draw| network(&weights.under(&roster.prefix(member, draw)))).collect();
        Ok(Self { roster: roster.clone(), members: (0..roster.temperatures.len()).map(member).collect::<Result<_>>()? })
    }

    pub(crate) fn add_weights_to(&self, weights: &mut Weights) -> Result<()> {
        for (member, draws) in self.members.iter().enumerate() {
            for (draw, network) in draws.iter().enumerate() {
                weights.insert_all(&self.roster.prefix(member, draw), Weights::of(network)?);
            }
        }
        Ok(())
    }

    /// The mean over the members, given how to get the outputs of one network.
    pub(crate) fn pool(&self, task: &Task, outputs: impl FnMut(&N) -> Result<Array2<f32>>) -> Result<Pooled> {
        self.pool_some(0..self.members.len(), task, outputs)
    }

    pub(crate) fn pool_some(
        &self,
        members: Range<usize>,
        task: &Task,
        mut outputs: impl FnMut(&N) -> Result<Array2<f32>>,
    ) -> Result<Pooled> {
        let mut sum = None;
        for (draws, &temperature) in
            self.members[members.clone()].iter().zip(&self.roster.temperatures[members.clone()])
        {
            let pooled = task.pool(&draws.iter().map(&mut outputs).collect::<Result<Vec<_>>>()?, temperature);
            sum = Some(if let Some(sum) = sum { pooled + sum } else { pooled });
        }
        Ok(sum.unwrap_or_default() / members.len() as f64)
    }
}

/// The outputs of a network that is in inference mode.
pub(crate) fn outputs<N: Network>(network: &N, inputs: &<N::Input as Input>::Host) -> Result<Array2<f32>> {
    let inputs = N::Input::upload(inputs, &device_of(network)?);
    network.check(&inputs)?;
    Ok(to_host(network.outputs(inputs))?)
}

/// An MLP with the hidden layers that these weights have.
pub(crate) fn load_mlp(weights: &Weights, [inputs, outputs]: [usize; 2], device: &Device) -> Result<Mlp> {
    let hidden: Vec<_> = (0..).map_while(|layer| Some(weights.get(&format!("hidden.{layer}.bias"))?.len())).collect();
    let config = MlpConfig::new(inputs, outputs).with_hidden(hidden).with_activation(Activation::Elu);
    Ok(weights.load_into(config.init(Seed::new(0), device)?)?)
}
