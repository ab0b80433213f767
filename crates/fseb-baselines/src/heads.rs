//! Drawing changed copies of a network's head.

use burn::module::Param;
use burn::nn::Linear;
use burn::tensor::Tensor;
use fseb_objectives::{Input, Network, device_of, to_host};
use fseb_train::Ensemble;
use ndarray::{Array2, s};

use crate::Error;

/// The head as one matrix, with a row for each feature and a last row for any bias.
pub(crate) fn head_matrix(model: &impl Network) -> Result<Array2<f32>, Error> {
    let Linear { weight, bias } = model.head();
    let rows = [weight.val()].into_iter().chain(bias.as_ref().map(|bias| bias.val().unsqueeze_dim(0)));
    Ok(to_host(Tensor::cat(rows.map(Tensor::without_autodiff).collect(), 0))?)
}

/// The network with `draws` heads, each of which is what `change` makes of the [`head_matrix`].
pub(crate) fn with_drawn_heads<N: Network>(
    model: &N,
    draws: usize,
    mut change: impl FnMut(&mut Array2<f32>),
) -> Result<Ensemble<N>, Error> {
    let (own, device) = (head_matrix(model)?, device_of(model)?.without_autodiff());
    let [width, _] = model.head().weight.dims();
    let draw = |_| {
        let mut matrix = own.clone();
        change(&mut matrix);
        let weight = Tensor::<2>::upload(&matrix.slice(s![..width, ..]).to_owned(), &device);
        let bias = matrix.outer_iter().nth(width).map(|bias| Tensor::<1>::upload(&bias.to_owned(), &device));
        Linear { weight: Param::from_tensor(weight), bias: bias.map(Param::from_tensor) }
    };
    Ensemble::of_heads(model, &Vec::from_iter((0..draws).map(draw)))
}
