use burn::module::{Module, ModuleDisplay};
use burn::nn::Linear;
use burn::tensor::{Device, Tensor};

use crate::{Error, Input};

/// A module that is a body and a linear head: `f(x) = head(features(x))`.
pub trait Network: Module + ModuleDisplay + Sync + 'static {
    /// A batch of inputs, such as `Tensor<2>` for tables, `Tensor<4>` for images or `Tensor<2, Int>` for tokens.
    type Input: Input;

    /// All but the head: `[rows, D]`.
    fn features(&self, inputs: Self::Input) -> Tensor<2>;

    /// The last layer.
    fn head(&self) -> &Linear;

    /// The head on given features: `[rows, outputs]`. Override it only to compute the same thing faster.
    fn apply_head(&self, features: Tensor<2>) -> Tensor<2> {
        self.head().forward(features)
    }

    /// The outputs: `[rows, outputs]`.
    fn outputs(&self, inputs: Self::Input) -> Tensor<2> {
        self.apply_head(self.features(inputs))
    }

    /// Refuses inputs on which [`features`](Self::features) would panic. The default takes all.
    fn check(&self, _inputs: &Self::Input) -> Result<(), Error> {
        Ok(())
    }
}

/// The device of a module's parameters.
pub fn device_of(module: &impl Module) -> Result<Device, Error> {
    module.devices().into_iter().next().ok_or(Error::NoParameters)
}
