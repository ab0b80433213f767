//! The arithmetic of two optimisers, as PyTorch defines them, in one pass over each parameter.

use burn::tensor::Tensor;

use crate::Engine;
use crate::definitions::update::{AdamWStep, SgdStep, Update};

impl SgdStep {
    /// The new parameter and velocity. The velocity starts at zero. No tensor may be on an autodiff device.
    pub fn apply<const D: usize>(
        self,
        engine: Engine,
        parameter: Tensor<D>,
        gradient: Tensor<D>,
        velocity: Tensor<D>,
    ) -> [Tensor<D>; 2] {
        in_place(engine, Update::Sgd(self), gradient, [parameter, velocity], |gradient, [parameter, velocity]| {
            let gradient = gradient + parameter.clone() * self.l2;
            let velocity = velocity * self.momentum + gradient.clone();
            let direction = if self.nesterov { gradient + velocity.clone() * self.momentum } else { velocity.clone() };
            [parameter - direction * self.learning_rate, velocity]
        })
    }
}

impl AdamWStep {
    /// The new parameter, mean and mean square. The moments start at zero. No tensor may be on an autodiff device.
    pub fn apply<const D: usize>(
        self,
        engine: Engine,
        parameter: Tensor<D>,
        gradient: Tensor<D>,
        [mean, square]: [Tensor<D>; 2],
    ) -> [Tensor<D>; 3] {
        in_place(
            engine,
            Update::AdamW(self),
            gradient,
            [parameter, mean, square],
            |gradient, [parameter, mean, square]| {
                let ([first, second], [shrink, step, unbias]) = (self.betas, self.factors());
                let gradient = gradient + parameter.clone() * self.l2;
                let mean = mean * first + gradient.clone() * (1.0 - first);
                let square = square * second + gradient.square() * (1.0 - second);
                let direction = mean.clone() / (square.clone().sqrt() * unbias + self.epsilon);
                [parameter * shrink - direction * step, mean, square]
            },
        )
    }

    /// The factors on the parameter, on its direction and on the root of the mean square.
    pub(crate) fn factors(self) -> [f32; 3] {
        let [first, second] = self.betas.map(|beta| (1.0 - f64::from(beta).powf(self.time as f64)) as f32);
        [1.0 - self.learning_rate * self.weight_decay, self.learning_rate / first, second.sqrt().recip()]
    }
}

/// Runs `update` in the kernels where they apply, and `stock` elsewhere.
#[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
fn in_place<const D: usize, const N: usize>(
    engine: Engine,
    update: Update,
    gradient: Tensor<D>,
    state: [Tensor<D>; N],
    stock: impl FnOnce(Tensor<D>, [Tensor<D>; N]) -> [Tensor<D>; N],
) -> [Tensor<D>; N] {
    #[cfg(feature = "kernels")]
    let state = match crate::flex::update(engine, update, &gradient, state) {
        Ok(updated) => return updated,
        Err(untouched) => untouched,
    };
    stock(gradient, state)
}
