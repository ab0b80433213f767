use burn::module::{Module, ModuleMapper, Param, ParamId};
use burn::nn::Linear;
use burn::tensor::Tensor;
use fseb_data::{Rows, Seed};
use fseb_objectives::{Input, Network, Variational};
use ndarray::{Array3, Axis};

use crate::Error;
use crate::parameters::flat_tensors;
use crate::predict::{predict, predict_with_heads};

/// Networks that predict together: one, the draws of a [`Variational`], or several of either kind.
///
/// Every draw counts equally. `fseb-metrics` averages their outputs and splits the uncertainty into its two parts.
#[derive(Debug, Clone)]
pub struct Ensemble<N: Network> {
    members: Vec<Member<N>>,
}

/// One trained model of an [`Ensemble`], in inference mode.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Member<N: Network> {
    /// One network.
    Point(N),
    /// A distribution. It is drawn from anew at each prediction, so that memory does not grow with the draws.
    #[non_exhaustive]
    Posterior {
        /// The distribution.
        model: Variational<N>,
        /// The number of networks that it contributes.
        draws: usize,
        /// The seed that they were asked for with.
        seed: Seed,
    },
    /// Draws of the last layer alone, which share one pass through the rest of the network.
    #[non_exhaustive]
    Heads {
        /// The network, whose own head takes no part.
        model: N,
        /// The draws.
        heads: Vec<Linear>,
    },
}

impl<N: Network> Member<N> {
    fn draws(&self) -> usize {
        match self {
            Self::Point(_) => 1,
            Self::Posterior { draws, .. } => *draws,
            Self::Heads { heads, .. } => heads.len(),
        }
    }

    fn draw(&self, index: usize) -> Result<N, Error> {
        Ok(match self {
            Self::Point(model) => model.clone(),
            Self::Posterior { model, seed, .. } => model.draw(seed.fork("prediction", 0), index)?,
            Self::Heads { model, heads } => with_head(model, &heads[index]),
        })
    }

    /// The outputs of its draws, in parts of `[draws, rows, outputs]`.
    fn predict(&self, inputs: &<N::Input as Input>::Host) -> Result<Vec<Array3<f32>>, Error> {
        if let Self::Heads { model, heads } = self {
            return Ok(vec![predict_with_heads(model, heads, inputs)?]);
        }
        (0..self.draws()).map(|index| Ok(predict(&self.draw(index)?, inputs)?.insert_axis(Axis(0)))).collect()
    }
}

/// A copy of `model` that has the weights of `head`.
fn with_head<N: Network>(model: &N, head: &Linear) -> N {
    struct Swap(Vec<(ParamId, Tensor<1>)>);

    impl ModuleMapper for Swap {
        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            match self.0.iter().find(|(id, _)| *id == parameter.id) {
                Some((_, new)) => parameter.map(|old| new.clone().reshape(old.dims())),
                None => parameter,
            }
        }
    }

    let Linear { weight, bias } = model.head();
    let ids = [weight.id].into_iter().chain(bias.as_ref().map(|bias| bias.id));
    model.valid().map(&mut Swap(ids.zip(flat_tensors(head)).collect()))
}

impl<N: Network> Ensemble<N> {
    /// One network.
    pub fn of(model: &N) -> Self {
        Self { members: vec![Member::Point(model.valid())] }
    }

    /// `draws` networks from a distribution. They are the same at every prediction.
    pub fn of_draws(model: &Variational<N>, draws: usize, seed: Seed) -> Result<Self, Error> {
        crate::error::check("draws", draws as f64, draws > 0, "at least 1")?;
        Ok(Self { members: vec![Member::Posterior { model: model.valid(), draws, seed }] })
    }

    /// One network with each of these heads in place of its own, whose shape they must have.
    pub fn of_heads(model: &N, heads: &[Linear]) -> Result<Self, Error> {
        crate::error::check("draws", heads.len() as f64, !heads.is_empty(), "at least 1")?;
        let shape = |head: &Linear| (head.weight.dims(), head.bias.as_ref().map(|bias| bias.dims()));
        if let Some(head) = heads.iter().find(|head| shape(head) != shape(model.head())) {
            let (found, expected) = (head.weight.dims().to_vec(), "the shape and any bias of the network's own".into());
            return Err(fseb_objectives::Error::Shape { what: "heads", found, expected }.into());
        }
        let heads = heads.iter().map(Module::valid).collect();
        Ok(Self { members: vec![Member::Heads { model: model.valid(), heads }] })
    }

    /// Trains `members` in turn, each by `fit` with a seed of its own, from which it should also draw its initial
    /// weights. The first has `seed` itself if that is of member 0.
    pub fn fit<E: From<Error>>(
        members: u32,
        seed: Seed,
        mut fit: impl FnMut(Seed) -> Result<Self, E>,
    ) -> Result<Self, E> {
        crate::error::check("the ensemble's size", members.into(), members > 0, "at least 1")?;
        (1..members).try_fold(fit(seed.member(0))?, |ensemble, member| Ok(ensemble.and(fit(seed.member(member))?)))
    }

    /// The members of both.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.members.extend(other.members);
        self
    }

    /// The members, in order, such as to save them.
    pub fn members(&self) -> &[Member<N>] {
        &self.members
    }

    /// The network of every draw of every member, each made when it is asked for.
    pub fn networks(&self) -> impl Iterator<Item = Result<N, Error>> {
        self.members.iter().flat_map(|member| (0..member.draws()).map(move |index| member.draw(index)))
    }

    /// The outputs of every draw: `[draws, rows, outputs]`.
    pub fn predict(&self, inputs: &<N::Input as Input>::Host) -> Result<Array3<f32>, Error> {
        let parts = self.members.iter().map(|member| member.predict(inputs)).collect::<Result<Vec<_>, _>>()?;
        let empty = Array3::zeros((0, inputs.row_count(), parts[0][0].dim().2));
        Ok(parts.into_iter().flatten().try_fold(empty, Rows::chain_rows)?)
    }
}
