use std::collections::HashSet;

use burn::module::{Module, ModuleVisitor, Param, ParamId};
use burn::tensor::Tensor;
use fseb_cpu::{Engine, Summand, sum_of};

/// `‖θ‖²` over the parameters that take a gradient, each once even if it is shared; `None` if there are none.
pub(crate) fn sum_of_squares(module: &impl Module) -> Option<Tensor<1>> {
    #[derive(Default)]
    struct Squares {
        seen: HashSet<ParamId>,
        sums: Vec<Tensor<1>>,
    }

    impl ModuleVisitor for Squares {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if parameter.is_require_grad() && self.seen.insert(parameter.id) {
                self.sums.push(sum_of(Engine::default(), Summand::SQUARE, parameter.val()));
            }
        }
    }

    let mut squares = Squares::default();
    module.visit(&mut squares);
    squares.sums.into_iter().reduce(Tensor::add)
}
