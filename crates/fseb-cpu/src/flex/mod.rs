//! Runs the kernels on the tensors of Burn's Flex backend. Each entry point declines what they do not cover.

mod backward;
mod embedding;
mod flatten;
mod known_gradient;
mod layer;
mod noise;
mod storage;
mod transformer;

use burn::backend::Flex;
use burn::tensor::Tensor;

pub(crate) use embedding::embed;
pub(crate) use flatten::flatten;
pub(crate) use known_gradient::{cross_entropy, sum_of, with_gradient};
pub(crate) use layer::{conv, dense};
pub(crate) use noise::scaled_noise;
use storage::Values;
pub(crate) use transformer::{layer_norm, on_host, packed_blocks, self_attention};

use crate::Engine;
use crate::definitions::update::Update;
use crate::kernels::{self, Isa};

/// The updated state, in the memory of the old where nothing else holds that; or the state as it was.
pub(crate) fn update<const D: usize, const N: usize>(
    engine: Engine,
    update: Update,
    gradient: &Tensor<D>,
    state: [Tensor<D>; N],
) -> Result<[Tensor<D>; N], [Tensor<D>; N]> {
    let (Some(isa), Some(gradient_values)) = (Isa::of(engine), Values::of(gradient)) else { return Err(state) };
    let fitting = |tensor: &Tensor<D>| Values::of(tensor).filter(|_| tensor.dims() == gradient.dims());
    let Ok(mut values) = <[Values; N]>::try_from(state.iter().filter_map(fitting).collect::<Vec<_>>()) else {
        return Err(state);
    };
    drop(state);
    kernels::update::update(isa, update, &gradient_values, &mut values.each_mut().map(Values::make_mut));
    Ok(values.map(|values| Tensor::from_primitive::<Flex>(values.into_primitive())))
}
