//! Passes over all the parameters of a model.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId};
use burn::optim::GradientsParams;
use burn::tensor::Tensor;

/// Scales the gradients, all by one factor, to a norm of at most `limit`. Nothing is read back from the device.
pub(crate) fn clip(gradients: GradientsParams, model: &impl Module, limit: f64) -> GradientsParams {
    struct Squares<'a>(&'a GradientsParams, Vec<ParamId>, Vec<Tensor<1>>);

    impl ModuleVisitor for Squares<'_> {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if let Some(gradient) = self.0.get::<D>(parameter.id).filter(|_| !self.1.contains(&parameter.id)) {
                self.1.push(parameter.id);
                // In parts, since Flex sums a larger tensor in an order that depends on the number of threads.
                let parts = gradient.square().reshape([-1]).split(1 << 21, 0);
                self.2.extend(parts.into_iter().map(Tensor::sum));
            }
        }
    }

    struct Scale {
        from: GradientsParams,
        to: GradientsParams,
        factor: Tensor<1>,
    }

    impl ModuleVisitor for Scale {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if let Some(gradient) = self.from.remove::<D>(parameter.id) {
                self.to.register(parameter.id, gradient * self.factor.clone().reshape([1; D]));
            }
        }
    }

    let mut squares = Squares(&gradients, Vec::new(), Vec::new());
    model.visit(&mut squares);
    let Some(total) = squares.2.into_iter().reduce(Tensor::add) else { return gradients };
    let mut scale =
        Scale { from: gradients, to: GradientsParams::new(), factor: total.sqrt().clamp_min(limit).recip() * limit };
    model.visit(&mut scale);
    scale.to
}

/// The sum of all trainable weights, which is finite only if they all are.
pub(crate) fn sum_of_weights(model: &impl Module) -> Option<Tensor<1>> {
    struct Sums(Vec<Tensor<1>>);

    impl ModuleVisitor for Sums {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if parameter.is_require_grad() {
                self.0.push(parameter.val().without_autodiff().sum());
            }
        }
    }

    let mut sums = Sums(Vec::new());
    model.visit(&mut sums);
    sums.0.into_iter().reduce(Tensor::add)
}

/// Every float tensor of a model, flat and without autodiff.
pub(crate) fn flat_tensors(model: &impl Module) -> Vec<Tensor<1>> {
    struct Collect(Vec<Tensor<1>>);

    impl ModuleVisitor for Collect {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            self.0.push(parameter.val().without_autodiff().reshape([-1]));
        }
    }

    let mut collect = Collect(Vec::new());
    model.visit(&mut collect);
    collect.0
}

/// Replaces the [`flat_tensors`].
pub(crate) fn with_flat_tensors<M: Module>(model: M, tensors: Vec<Tensor<1>>) -> M {
    struct Replace(std::vec::IntoIter<Tensor<1>>);

    impl ModuleMapper for Replace {
        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            replace(parameter, |old| self.0.next().map_or(old.clone(), |new| new.reshape(old.dims())))
        }
    }

    model.map(&mut Replace(tensors.into_iter()))
}

/// Gives a parameter a new value, which `change` works out without autodiff.
pub(crate) fn replace<const D: usize>(
    parameter: Param<Tensor<D>>,
    change: impl FnOnce(Tensor<D>) -> Tensor<D>,
) -> Param<Tensor<D>> {
    parameter.map(|old| {
        let (trains, strategy) = (old.is_require_grad(), old.gradient_checkpointing_strategy());
        let new = change(old.without_autodiff());
        match strategy {
            Some(strategy) => new.autodiff().with_gradient_checkpointing_strategy(strategy).set_require_grad(trains),
            None => new,
        }
    })
}
