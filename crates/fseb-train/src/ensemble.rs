use burn::module::Module;
use fseb_data::{Rows, Seed};
use fseb_objectives::{Input, Network, Variational};
use ndarray::{Array3, Axis};

use crate::{Error, predict};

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
        self.members.iter().flat_map(|member| {
            let draws = if let Member::Posterior { draws, .. } = member { *draws } else { 1 };
            (0..draws).map(move |index| match member {
                Member::Point(model) => Ok(model.clone()),
                Member::Posterior { model, seed, .. } => Ok(model.draw(seed.fork("prediction", 0), index)?),
            })
        })
    }

    /// The outputs of every draw: `[draws, rows, outputs]`.
    pub fn predict(&self, inputs: &<N::Input as Input>::Host) -> Result<Array3<f32>, Error> {
        let outputs = self.networks().map(|network| predict(&network?, inputs)).collect::<Result<Vec<_>, _>>()?;
        let empty = Array3::zeros((0, inputs.row_count(), outputs[0].ncols()));
        Ok(outputs.into_iter().try_fold(empty, |all, draw| all.chain_rows(draw.insert_axis(Axis(0))))?)
    }
}
