use burn::module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId};
use burn::tensor::{Device, Tensor, TensorData};
use fseb_cpu::{Engine, scaled_noise};
use fseb_data::Seed;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::checks::check_not_negative;
use crate::{Error, Network, device_of};

/// The standard deviation of the weights.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Sigma {
    /// One for all weights, which training leaves alone. It may be 0.
    Fixed(f64),
    /// One for each weight, trained from this start.
    Learned(f64),
}

/// A network whose trainable weights are independent Gaussians, `θ + σε`.
///
/// It wraps any [`Network`], with no Bayesian twin of any layer: a draw is an ordinary network of the same type.
/// Being a module, it is trained, saved and loaded as one.
#[derive(Module, Debug)]
pub struct Variational<N: Module> {
    mean: N,
    /// Flat, one for each random parameter; none if σ is fixed.
    ln_sigma: Vec<Param<Tensor<1>>>,
    #[module(skip)]
    layout: Layout,
}

/// Which parameters are random. It goes by position, since loading a file can change their ids and inference mode
/// hides which of them train.
#[derive(Debug, Clone)]
pub(super) struct Layout {
    /// For each float tensor of the network, in the order of a visit, its index among the random parameters.
    slots: Vec<Option<usize>>,
    /// The values in each random parameter.
    sizes: Vec<usize>,
    /// The indices of the head's weight and bias.
    head: [Option<usize>; 2],
    fixed_sigma: Option<f64>,
}

/// `ε` for each random parameter, flat.
#[derive(Debug)]
pub(super) struct Noise(Vec<Tensor<1>>);

impl Layout {
    pub(super) fn noise(&self, seed: Seed, draw: usize, device: &Device) -> Noise {
        let (mut stream, device) = (seed.fork("draw", draw).stream("weight noise"), device.clone().without_autodiff());
        let tensor = |&size: &usize| {
            let values: Vec<f32> = (0..size).map(|_| stream.sample(StandardNormal)).collect();
            Tensor::from_data(TensorData::new(values, [size]), &device)
        };
        Noise(self.sizes.iter().map(tensor).collect())
    }

    pub(super) fn weights(&self) -> usize {
        self.sizes.iter().sum()
    }

    pub(super) fn fixed_sigma(&self) -> Option<f64> {
        self.fixed_sigma
    }
}

impl<N: Network> Variational<N> {
    /// Centres a distribution on `network`, which must be on an autodiff device. Frozen parameters and running
    /// statistics get no noise, and a shared parameter gets the same noise wherever it is used.
    pub fn new(network: N, sigma: Sigma) -> Result<Self, Error> {
        #[derive(Default)]
        struct Survey {
            slots: Vec<Option<usize>>,
            random: Vec<(ParamId, usize)>,
        }

        impl Survey {
            fn index(&self, id: ParamId) -> Option<usize> {
                self.random.iter().position(|known| known.0 == id)
            }
        }

        impl ModuleVisitor for Survey {
            fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
                if parameter.is_require_grad() && self.index(parameter.id).is_none() {
                    self.random.push((parameter.id, parameter.shape().num_elements()));
                }
                self.slots.push(self.index(parameter.id));
            }
        }

        let (mut survey, device) = (Survey::default(), device_of(&network)?);
        network.visit(&mut survey);
        if survey.random.is_empty() {
            return Err(Error::NothingToTrain);
        }
        let sizes: Vec<_> = survey.random.iter().map(|known| known.1).collect();
        let (ln_sigma, fixed_sigma) = match sigma {
            Sigma::Fixed(sigma) => (Vec::new(), Some(check_not_negative("sigma", sigma)?)),
            Sigma::Learned(start) if start.ln().is_finite() => (
                sizes.iter().map(|&size| Param::from_tensor(Tensor::full([size], start.ln(), &device))).collect(),
                None,
            ),
            Sigma::Learned(value) => {
                return Err(Error::Setting { name: "a learned sigma", value, expected: "finite and positive" });
            }
        };
        let head = [
            survey.index(network.head().weight.id),
            network.head().bias.as_ref().and_then(|bias| survey.index(bias.id)),
        ];
        Ok(Self { mean: network, ln_sigma, layout: Layout { slots: survey.slots, sizes, head, fixed_sigma } })
    }

    /// The network at the mean of the weights.
    pub fn mean(&self) -> &N {
        &self.mean
    }

    /// The `index`-th network that `seed` draws. It shares its running statistics with this module.
    pub fn draw(&self, seed: Seed, index: usize) -> Result<N, Error> {
        Ok(self.perturbed(&self.layout.noise(seed, index, &device_of(self)?)).0)
    }

    /// `σ` of every trainable weight, in one vector.
    pub fn sigma(&self) -> Result<Tensor<1>, Error> {
        Ok(match self.layout.fixed_sigma {
            Some(sigma) => Tensor::full([self.layout.weights()], sigma, &device_of(self)?),
            None => Tensor::cat(self.ln_sigma.iter().map(Param::val).collect(), 0).exp(),
        })
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// `ln σ` of each random parameter, if it is learned.
    pub(super) fn ln_sigma(&self) -> impl Iterator<Item = Tensor<1>> {
        self.ln_sigma.iter().map(Param::val)
    }

    /// The network at `θ + σε`, through which gradients reach `θ` and `σ`, and its random parameters, flat.
    pub(super) fn perturbed(&self, noise: &Noise) -> (N, Vec<Tensor<1>>) {
        struct Perturb<'a> {
            slots: std::slice::Iter<'a, Option<usize>>,
            offsets: Vec<Tensor<1>>,
            drawn: Vec<Tensor<1>>,
        }

        impl ModuleMapper for Perturb<'_> {
            fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
                let Some(&Some(index)) = self.slots.next() else { return parameter };
                parameter.map(|mean| {
                    if index == self.drawn.len() {
                        self.drawn.push(mean.clone().reshape([-1]) + self.offsets[index].clone());
                    }
                    self.drawn[index].clone().reshape(mean.dims())
                })
            }
        }

        let offset = |(index, noise): (usize, &Tensor<1>)| match self.layout.fixed_sigma {
            Some(sigma) => noise.clone() * sigma,
            None => scaled_noise(Engine::default(), self.ln_sigma[index].val(), noise.clone()),
        };
        let offsets = noise.0.iter().enumerate().map(offset).collect();
        let mut perturb = Perturb { slots: self.layout.slots.iter(), offsets, drawn: Vec::new() };
        (self.mean.clone().map(&mut perturb), perturb.drawn)
    }

    /// The variances of the head's weights, `[D, Q]`, and of its bias, `[1, Q]`.
    pub(super) fn head_variances(&self) -> [Tensor<2>; 2] {
        let weight = self.mean.head().weight.val();
        [(self.layout.head[0], weight.dims()), (self.layout.head[1], [1, weight.dims()[1]])].map(
            |(index, shape)| match (index, self.layout.fixed_sigma) {
                (None, _) => Tensor::zeros(shape, &weight.device()),
                (Some(_), Some(sigma)) => Tensor::full(shape, sigma * sigma, &weight.device()),
                (Some(index), None) => (self.ln_sigma[index].val() * 2.0).exp().reshape(shape),
            },
        )
    }
}
