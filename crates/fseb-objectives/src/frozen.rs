//! A copy of a network whose features are a pure function of the input.

use burn::module::{Flag, Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Tensor};

use crate::{Input, Network};

/// An independent copy of `model` for inference. If its batch norms have never seen data, they are set from
/// `sample`, since their initial statistics would let the features vanish or explode with depth.
pub(crate) fn freeze<N: Network>(model: &N, sample: &<N::Input as Input>::Host, device: &Device) -> N {
    let frozen = model.valid();
    let initial = statistics(&frozen);
    let untouched = |(index, values): (usize, &Tensor<1>)| {
        let initial = (index % 2) as f32;
        values.try_to_vec_as::<f32>().is_ok_and(|values| values.iter().all(|&value| value == initial))
    };
    if initial.is_empty() || !initial.iter().enumerate().all(untouched) {
        return frozen;
    }

    // A pass leaves `(1 − m)·before + m·batch`, for a momentum `m` that no visitor can reach. A pass from all zeros
    // and one from all ones reveal both `m` and the batch's statistics.
    let pass_from = |start: f32| {
        let values = initial.iter().map(|values| values.full_like(start)).collect();
        let network = with_statistics(frozen.valid().no_grad().train(), values, true);
        network.features(N::Input::upload(sample, &device.clone().without_autodiff().autodiff()));
        statistics(&network.valid())
    };
    let measured = pass_from(0.0).into_iter().zip(pass_from(1.0)).zip(initial.iter()).map(|((zero, one), initial)| {
        let momentum = (zero.clone() - one).mean() + 1.0;
        let unmoved = momentum.clone().lower_scalar(1e-6).expand(zero.shape());
        (zero / momentum).mask_where(unmoved, initial.clone())
    });
    with_statistics(frozen, measured.collect(), false)
}

/// Tracks where a traversal is in relation to Burn's batch norm.
#[derive(Default)]
struct Position {
    in_norm: bool,
    at_statistic: bool,
}

impl Position {
    fn enter(&mut self, name: &str, container: &str) {
        self.in_norm = container == "Struct:BatchNorm";
        self.at_statistic = self.in_norm && name.starts_with("running_");
    }
}

/// The running mean and then the running variance of each batch norm.
fn statistics(module: &impl Module) -> Vec<Tensor<1>> {
    struct Collector(Position, Vec<Tensor<1>>);

    impl ModuleVisitor for Collector {
        fn enter_module(&mut self, name: &str, container: &str) {
            self.0.enter(name, container);
        }

        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if self.0.at_statistic {
                self.1.push(parameter.val().reshape([-1]));
            }
        }
    }

    let mut collector = Collector(Position::default(), Vec::new());
    module.visit(&mut collector);
    collector.1
}

/// Replaces the [`statistics`]. The batch norms train if `norms_train`, and no other layer, such as dropout, does.
fn with_statistics<M: Module>(module: M, values: Vec<Tensor<1>>, norms_train: bool) -> M {
    struct Setter(Position, std::vec::IntoIter<Tensor<1>>, bool);

    impl ModuleMapper for Setter {
        fn enter_module(&mut self, name: &str, container: &str) {
            self.0.enter(name, container);
        }

        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            match self.0.at_statistic.then(|| self.1.next()).flatten() {
                Some(values) => parameter.map(|old| values.reshape(old.dims())),
                None => parameter,
            }
        }

        fn map_flag(&mut self, flag: Param<Flag>) -> Param<Flag> {
            flag.with_value(self.2 && self.0.in_norm)
        }
    }

    module.map(&mut Setter(Position::default(), values.into_iter(), norms_train))
}
