//! Self-attention for training, on tokens that are stored row by row. Each sequence is one task.

use rayon::prelude::*;

use super::head::{Head, HeadLayout, Workspace};
use crate::SelfAttention;
use crate::kernels::Isa;
use crate::kernels::buffer::Buffer;

/// The rows of one sequence.
struct Sequence<'a> {
    first_row: usize,
    length: usize,
    /// Its queries, keys and values.
    input: &'a [f32],
    out: &'a mut [f32],
}

/// Turns `[tokens, 3·width]` into `[tokens, width]`.
pub(crate) fn forward(isa: Isa, attention: &SelfAttention, input: &[f32]) -> Buffer {
    let mut output = Buffer::new(input.len() / 3);
    for_each_head(attention, input, &mut output, |workspace, head, column, _, out| {
        with_simd!(isa, |simd| workspace.attend(simd, head, &mut out[column..]));
    });
    output
}

/// Returns the gradient of the input, from that of the output.
pub(crate) fn backward(isa: Isa, attention: &SelfAttention, input: &[f32], gradient: &[f32]) -> Buffer {
    let width = gradient.len() / attention.lengths.iter().sum::<usize>();
    let mut of_input = Buffer::new(input.len());
    for_each_head(attention, input, &mut of_input, |workspace, head, column, first_row, out| {
        let gradient = &gradient[first_row * width + column..];
        let starts = [column, width + column, 2 * width + column];
        with_simd!(isa, |simd| workspace.pass_back(simd, head, gradient, out, starts));
    });
    of_input
}

/// Runs `task` on each head of each sequence. It is also given the head's first column, the sequence's first row, and the
/// sequence's rows of `out`.
fn for_each_head(
    attention: &SelfAttention,
    mut input: &[f32],
    mut out: &mut [f32],
    task: impl Fn(&mut Workspace, &Head, usize, usize, &mut [f32]) + Sync,
) {
    let SelfAttention { heads, lengths, relative_bias } = attention;
    let rows: usize = lengths.iter().sum();
    let width = input.len() / rows / 3;
    let out_width = out.len() / rows;
    let head_size = width / heads;
    let relative_bias = relative_bias.as_ref();
    let layout = HeadLayout { head_size, input_stride: 3 * width, output_stride: width, relative_bias };

    let mut sequences = Vec::new();
    let mut first_row = 0;
    for &length in lengths.iter() {
        let input = input.split_off(..length * 3 * width).expect("the lengths add up to the rows");
        let out = out.split_off_mut(..length * out_width).expect("the lengths add up to the rows");
        sequences.push(Sequence { first_row, length, input, out });
        first_row += length;
    }
    sequences.into_par_iter().with_max_len(1).for_each(|Sequence { first_row, length, input, out }| {
        let mut workspace = Workspace::new(layout, length);
        for number in 0..*heads {
            let column = number * head_size;
            let [queries, keys, values] = [0, 1, 2].map(|part| &input[part * width + column..]);
            let head = Head { number, queries, keys, values, query_count: length, key_count: length };
            task(&mut workspace, &head, column, first_row, out);
        }
    });
}
