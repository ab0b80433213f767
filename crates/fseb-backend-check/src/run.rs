//! What one backend computed.

use burn::module::{Module, ModuleVisitor, Param};
use burn::tensor::{Gradients, Tensor};
use fseb_data::Seed;

/// Whatever fails in a check is passed on as it is.
pub(crate) type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

pub(crate) const SEED: Seed = Seed::new(0);
/// The steps that come before the timed ones. On a GPU they compile and tune the kernels.
pub(crate) const WARM_UP: usize = 2;

pub(crate) struct Run {
    pub loss: f32,
    pub update: Vec<f32>,
    pub outputs: Vec<f32>,
    pub step_seconds: f64,
}

pub(crate) fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

/// The values of all trained parameters, or with `gradients`, their gradients.
pub(crate) fn trained_values(model: &impl Module, gradients: Option<&Gradients>) -> Vec<f32> {
    struct Values<'a>(Vec<f32>, Option<&'a Gradients>);

    impl ModuleVisitor for Values<'_> {
        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            let tensor = Some(parameter.val()).filter(Tensor::is_require_grad);
            let wanted = match self.1 {
                Some(gradients) => tensor.and_then(|tensor| tensor.grad(gradients)),
                None => tensor,
            };
            if let Some(wanted) = wanted {
                self.0.extend(wanted.into_data().iter::<f32>());
            }
        }
    }

    let mut values = Values(Vec::new(), gradients);
    model.visit(&mut values);
    values.0
}
