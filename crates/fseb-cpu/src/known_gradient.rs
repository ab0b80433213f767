//! Losses whose gradients are known in closed form.

use burn::tensor::activation::log_softmax;
use burn::tensor::{Tensor, TensorData};

use crate::{Engine, Summand};

/// The mean over the rows of `-ln softmax(logits)[label]`. With the kernels, it is one operation.
///
/// # Panics
///
/// Unless there is a label for each row, and each label is the index of a column.
#[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
pub fn cross_entropy(engine: Engine, logits: Tensor<2>, labels: &[usize]) -> Tensor<1> {
    let [rows, classes] = logits.dims();
    assert!(rows == labels.len() && labels.iter().all(|&label| label < classes), "the labels do not fit the logits");
    #[cfg(feature = "kernels")]
    if let Some(mean) = crate::flex::cross_entropy(engine, &logits, labels) {
        return mean;
    }
    let mut weights = vec![0.0; rows * classes];
    for (row, &label) in labels.iter().enumerate() {
        weights[row * classes + label] = -1.0 / rows as f64;
    }
    let weights = Tensor::from_data(TensorData::new(weights, [rows, classes]), &logits.device());
    (log_softmax(logits, 1) * weights).sum()
}

/// The sum of `summand` over all values. With the kernels, it is one operation.
#[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
pub fn sum_of<const D: usize>(engine: Engine, summand: Summand, values: Tensor<D>) -> Tensor<1> {
    #[cfg(feature = "kernels")]
    if let Some(sum) = crate::flex::sum_of(engine, summand, &values) {
        return sum;
    }
    let Summand { linear, square, exp_of_twice } = summand;
    let terms = [
        (linear != 0.0).then(|| values.clone().sum() * linear),
        (square != 0.0).then(|| values.clone().square().sum() * square),
        (exp_of_twice != 0.0).then(|| (values.clone() * 2.0).exp().sum() * exp_of_twice),
    ];
    terms.into_iter().flatten().reduce(Tensor::add).unwrap_or_else(|| values.sum() * 0.0)
}

/// Returns the number `value` as a function of `input` that has this `gradient`, which is of the shape of `input`.
///
/// Autodiff goes through nothing that computed the value or the gradient. With the kernels, it records one operation.
#[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
pub fn with_gradient(engine: Engine, value: Tensor<1>, input: Tensor<2>, gradient: Tensor<2>) -> Tensor<1> {
    let value = value.without_autodiff();
    let gradient = gradient.without_autodiff();
    #[cfg(feature = "kernels")]
    if let Some(recorded) = crate::flex::with_gradient(engine, &value, &input, &gradient) {
        return recorded;
    }
    let slope = (input * gradient).sum();
    slope.clone() - slope.without_autodiff() + value
}
