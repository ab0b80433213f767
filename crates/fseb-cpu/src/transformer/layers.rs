//! Layer norm and self-attention, with their gradients. The other layers of a block are [`Dense`](crate::Dense).

use burn::tensor::activation::softmax;
use burn::tensor::{Tensor, TensorData};

use crate::{Engine, RelativeBias, SelfAttention};

/// Standardises each row of `tokens`, and then scales and shifts its columns. With the kernels, it is one operation.
///
/// # Panics
///
/// Unless `weight` and `bias` have a value for each column.
#[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
pub fn layer_norm(engine: Engine, tokens: Tensor<2>, weight: Tensor<1>, bias: Tensor<1>, epsilon: f32) -> Tensor<2> {
    let [_, width] = tokens.dims();
    assert!(weight.dims() == [width] && bias.dims() == [width], "the parameters do not fit the tokens");
    #[cfg(feature = "kernels")]
    if let Some(normalised) = crate::flex::layer_norm(engine, &tokens, &weight, &bias, epsilon) {
        return normalised;
    }
    let centred = tokens.clone() - tokens.mean_dim(1);
    let variance = (centred.clone() * centred.clone()).mean_dim(1);
    centred / (variance + epsilon).sqrt() * weight.unsqueeze() + bias.unsqueeze()
}

impl SelfAttention {
    /// Turns `[tokens, 3·width]` of queries, keys and values into `[tokens, width]`. With the kernels, it is one operation.
    /// Stock operations are fastest if sequences of one length are next to each other.
    ///
    /// # Panics
    ///
    /// If a sequence is empty, or if the lengths, the heads or the bias do not fit the input.
    #[cfg_attr(not(feature = "kernels"), expect(unused_variables))]
    pub fn forward(&self, engine: Engine, query_key_value: Tensor<2>) -> Tensor<2> {
        let [rows, columns] = query_key_value.dims();
        assert!(
            rows == self.lengths.iter().sum::<usize>() && !self.lengths.contains(&0),
            "the lengths do not fit the tokens"
        );
        assert!(columns > 0 && columns.is_multiple_of(3 * self.heads), "the heads do not divide the width");
        assert!(self.relative_bias.iter().all(|bias| bias.fits(self.heads)), "the bias does not fit the heads");
        #[cfg(feature = "kernels")]
        if let Some(mixed) = crate::flex::self_attention(engine, self, &query_key_value) {
            return mixed;
        }
        by_length(query_key_value, &self.lengths, |batch| self.attend(batch))
    }

    /// Turns `[sequences, length, 3·width]` into `[sequences, length, width]`.
    fn attend(&self, batch: Tensor<3>) -> Tensor<3> {
        let [count, length, columns] = batch.dims();
        let width = columns / 3;
        let head_size = width / self.heads;
        let [queries, keys, values] = [0, 1, 2].map(|part| {
            let of_part = batch.clone().narrow(2, part * width, width);
            of_part.reshape([count, length, self.heads, head_size]).swap_dims(1, 2)
        });
        let mut scores = queries.matmul(keys.transpose()) / (head_size as f32).sqrt();
        if let Some(bias) = &self.relative_bias {
            scores = scores + Tensor::<4>::from_data(bias_of_scores(bias, self.heads, length), &batch.device());
        }
        softmax(scores, 3).matmul(values).swap_dims(1, 2).reshape([count, length, width])
    }
}

/// The bias as `[1, heads, queries, keys]`.
fn bias_of_scores(bias: &RelativeBias, heads: usize, length: usize) -> TensorData {
    let mut values = Vec::new();
    for head in 0..heads {
        for query in 0..length {
            values.extend((0..length).map(|key| bias.between(head, query, key)));
        }
    }
    TensorData::new(values, [1, heads, length, length])
}

/// Applies `change` to each run of sequences of one length, as `[sequences, length, values]`, and joins the results' rows.
pub(super) fn by_length(tokens: Tensor<2>, lengths: &[usize], change: impl Fn(Tensor<3>) -> Tensor<3>) -> Tensor<2> {
    let [_, values] = tokens.dims();
    let mut start = 0;
    let mut results = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let rows = run.len() * run[0];
        let batch = tokens.clone().narrow(0, start, rows).reshape([run.len(), run[0], values]);
        results.push(change(batch).flatten(0, 1));
        start += rows;
    }
    Tensor::cat(results, 0)
}
