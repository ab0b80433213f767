//! Looking up the tensors of an encoder, and moving those of its blocks to and from the form that `fseb-cpu` takes.

use fseb_cpu::{BlockShape, BlockWeights, LinearWeights, Matrix, NormWeights, RelativeBias};
use ndarray::{ArcArray, ArcArray2, Array1, Array2, ArrayD, ArrayViewD, IxDyn};

use crate::{Error, Weights};

/// The scales of the rows of an int8 tensor have its name, and then this.
pub(super) const SCALES: &str = "_scale";
/// The name of the table of a sentence encoder's tokens.
pub(super) const TOKEN_VECTORS: &str = "token_embed";
/// The name of the tensor of a [`RelativeBias`], which only MPNet has.
pub(super) const RELATIVE_BIAS: &str = "relative_bias";

fn check_shape(name: &str, found: Option<&[usize]>, expected: &[usize]) -> Result<(), Error> {
    match found {
        None => Err(Error::MissingTensor(name.into())),
        Some(found) if found == expected => Ok(()),
        Some(found) => Err(Error::TensorShape { name: name.into(), found: found.into(), expected: expected.into() }),
    }
}

/// Looks up a tensor that must have this shape.
pub(super) fn tensor<'a>(weights: &'a Weights, name: &str, shape: &[usize]) -> Result<ArrayViewD<'a, f32>, Error> {
    let found = weights.get(name).ok_or_else(|| Error::MissingTensor(name.into()))?;
    check_shape(name, Some(found.shape()), shape).map(|()| found)
}

/// Checks that the tensor of this name was found, and is a matrix of this shape.
pub(super) fn matrix<T>(
    name: &str,
    found: Option<ArcArray<T, IxDyn>>,
    shape: [usize; 2],
) -> Result<ArcArray2<T>, Error> {
    check_shape(name, found.as_ref().map(|values| values.shape()), &shape)?;
    Ok(found.and_then(|values| values.into_dimensionality().ok()).expect("it has two axes"))
}

/// Checks that the tensor of this name was found and has this shape, and returns its values row by row.
fn flat<T: Clone>(name: &str, found: Option<ArrayD<T>>, shape: &[usize]) -> Result<Vec<T>, Error> {
    check_shape(name, found.as_ref().map(|values| values.shape()), shape)?;
    Ok(found.map(|values| values.into_flat().to_vec()).unwrap_or_default())
}

fn take_floats(weights: &mut Weights, name: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
    flat(name, weights.remove(name), shape)
}

/// Takes out a matrix of floats, or one of int8 with its scales.
fn take_matrix(weights: &mut Weights, name: &str, shape: [usize; 2]) -> Result<Matrix, Error> {
    let Some(values) = weights.remove_int8(name) else { return take_floats(weights, name, &shape).map(Matrix::Float) };
    let values = flat(name, Some(values), &shape)?;
    Ok(Matrix::Int8 { values, scales: take_floats(weights, &format!("{name}{SCALES}"), &shape[..1])? })
}

/// Undoes [`take_matrix`].
pub(super) fn put_matrix(weights: &mut Weights, name: &str, matrix: Matrix, rows: usize) {
    fn in_rows<T>(values: Vec<T>, rows: usize) -> ArrayD<T> {
        Array2::from_shape_vec((rows, values.len() / rows), values).expect("its rows are equally long").into_dyn()
    }

    match matrix {
        Matrix::Float(values) => weights.insert(name, in_rows(values, rows)),
        Matrix::Int8 { values, scales } => {
            weights.insert_int8(name, in_rows(values, rows));
            put_vector(weights, format!("{name}{SCALES}"), scales);
        }
    }
}

fn put_vector(weights: &mut Weights, name: String, values: Vec<f32>) {
    weights.insert(name, Array1::from(values).into_dyn());
}

pub(super) fn take_norm(weights: &mut Weights, name: &str, width: usize) -> Result<NormWeights, Error> {
    let weight = take_floats(weights, &format!("{name}.weight"), &[width])?;
    Ok(NormWeights { weight, bias: take_floats(weights, &format!("{name}.bias"), &[width])? })
}

fn take_linear(weights: &mut Weights, name: &str, shape: [usize; 2]) -> Result<LinearWeights, Error> {
    let weight = take_matrix(weights, &format!("{name}.weight"), shape)?;
    let limit = Matrix::INT8_LIMIT;
    if matches!(&weight, Matrix::Int8 { values, .. } if values.iter().any(|value| !(-limit..=limit).contains(value))) {
        return Err(Error::Weights(format!("the layer {name} has a weight beyond ±{limit}")));
    }
    Ok(LinearWeights { weight, bias: take_floats(weights, &format!("{name}.bias"), &shape[..1])? })
}

/// Takes out the tensors of the block of this index.
pub(super) fn take_block(weights: &mut Weights, index: usize, shape: BlockShape) -> Result<BlockWeights, Error> {
    let BlockShape { width, hidden, .. } = shape;
    let name = |layer: &str| format!("blocks.{index}.{layer}");
    Ok(BlockWeights {
        attention_norm: take_norm(weights, &name("norm1"), width)?,
        query_key_value: take_linear(weights, &name("attn.qkv"), [width.saturating_mul(3), width])?,
        projection: take_linear(weights, &name("attn.proj"), [width, width])?,
        mlp_norm: take_norm(weights, &name("norm2"), width)?,
        expansion: take_linear(weights, &name("mlp.fc1"), [hidden, width])?,
        contraction: take_linear(weights, &name("mlp.fc2"), [width, hidden])?,
    })
}

/// Undoes [`take_block`].
pub(super) fn put_block(weights: &mut Weights, index: usize, block: BlockWeights) {
    let BlockWeights { attention_norm, query_key_value, projection, mlp_norm, expansion, contraction } = block;
    for (layer, NormWeights { weight, bias }) in [("norm1", attention_norm), ("norm2", mlp_norm)] {
        put_vector(weights, format!("blocks.{index}.{layer}.weight"), weight);
        put_vector(weights, format!("blocks.{index}.{layer}.bias"), bias);
    }
    let layers =
        [("attn.qkv", query_key_value), ("attn.proj", projection), ("mlp.fc1", expansion), ("mlp.fc2", contraction)];
    for (layer, LinearWeights { weight, bias }) in layers {
        put_matrix(weights, &format!("blocks.{index}.{layer}.weight"), weight, bias.len());
        put_vector(weights, format!("blocks.{index}.{layer}.bias"), bias);
    }
}

/// The bias of the scores, if the encoder has one.
pub(super) fn relative_bias(weights: &Weights, heads: usize) -> Result<Option<RelativeBias>, Error> {
    let Some(found) = weights.get(RELATIVE_BIAS) else { return Ok(None) };
    let reach = found.len() / heads / 2;
    let values = tensor(weights, RELATIVE_BIAS, &[heads, 2 * reach + 1])?.iter().copied().collect();
    Ok(Some(RelativeBias { values, reach }))
}
