//! Convolutions of any size and stride, and dense layers, as matrix products that read their patches in place.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::buffer::Buffer;
use super::gemm::{Gathered, Rows, TILE_ROWS, Target, gemm, strided};
use super::pack::{DEPTH_BLOCK, LEAF, Panels, TASK_VALUES, gather, panel_stride, sum_groups};
use super::product::{Epilogue, Product, TASKS, Weights};

/// The multiply-adds below which a product is not worth a task of its own.
const TASK_WORK: usize = 1 << 21;

/// Images with a border of zeros, so that every patch is in bounds.
struct Padded<'a> {
    original: &'a [f32],
    copy: Option<Buffer>,
    height: usize,
    width: usize,
    channels: usize,
}

impl<'a> Padded<'a> {
    /// `border` holds the pixels to add before and after each axis.
    fn new(images: &'a [f32], [height, width, channels]: [usize; 3], border: [[usize; 2]; 2]) -> Self {
        let [[top, bottom], [left, right]] = border;
        let (tall, wide) = (top + height + bottom, left + width + right);
        let copy = (border != [[0; 2]; 2]).then(|| {
            let (line, image) = (width * channels, tall * wide * channels);
            let mut copy = Buffer::new(images.len() / (height * line) * image);
            let pairs = copy.par_chunks_mut(image).zip(images.par_chunks(height * line));
            pairs.with_min_len(TASK_VALUES.div_ceil(image)).for_each(|(to, from)| {
                let mut filled = 0;
                for (y, from) in from.chunks(line).enumerate() {
                    let start = ((top + y) * wide + left) * channels;
                    to[filled..start].fill(0.0);
                    filled = start + line;
                    to[start..filled].copy_from_slice(from);
                }
                to[filled..].fill(0.0);
            });
            copy
        });
        Self { original: images, copy, height: tall, width: wide, channels }
    }

    fn input_of(product: &Product, input: &'a [f32]) -> Self {
        let [down, across] = product.axes;
        Self::new(input, [down.input, across.input, product.inputs], product.axes.map(|axis| [axis.padding; 2]))
    }

    fn values(&self) -> &[f32] {
        self.copy.as_deref().unwrap_or(self.original)
    }

    fn offset(&self, image: usize, y: usize, x: usize) -> usize {
        ((image * self.height + y) * self.width + x) * self.channels
    }

    /// Where the patch of each of these output pixels begins.
    fn patches(&self, product: &Product, pixels: Range<usize>) -> Vec<usize> {
        let [down, across] = product.axes;
        let mut patches = Vec::with_capacity(pixels.len());
        for (image, y, xs) in lines(pixels, down.output(), across.output()) {
            let (start, step) = (self.offset(image, y * down.stride, 0), across.stride * self.channels);
            patches.extend(xs.map(|x| start + x * step));
        }
        patches
    }

    /// The offsets within a patch, tap by tap and then channel by channel.
    fn patch(&self, product: &Product) -> Vec<usize> {
        let [down, across] = product.axes;
        (0..down.size).flat_map(|y| self.offset(0, y, 0)..self.offset(0, y, across.size)).collect()
    }
}

/// A run of pixels as its image, row and columns, row by row.
fn lines(pixels: Range<usize>, height: usize, width: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    (pixels.start / width..pixels.end.div_ceil(width)).map(move |line| {
        let start = line * width;
        (line / height, line % height, pixels.start.saturating_sub(start)..width.min(pixels.end - start))
    })
}

/// How many pixels make a task, if each takes `work` multiply-adds and gives `channels` values.
fn task_pixels(pixels: usize, work: usize, channels: usize) -> usize {
    let cached = (TASK_VALUES / channels).max(8 * TILE_ROWS);
    let worthwhile = pixels.div_ceil(TASKS).max(TASK_WORK / work).max(4 * TILE_ROWS);
    pixels.div_ceil(pixels.div_ceil(cached.min(worthwhile))).next_multiple_of(TILE_ROWS)
}

pub(super) fn forward<S: Simd, R: Send>(
    simd: S,
    product: &Product,
    input: &[f32],
    weights: &[f32],
    epilogue: &impl Epilogue<R>,
) -> (Buffer, Vec<R>) {
    let (Product { inputs, outputs, .. }, (input_stride, output_stride)) = (*product, product.weight_strides());
    let padded = Padded::input_of(product, input);
    let patch = padded.patch(product);
    let rows: Vec<_> = (0..product.taps()).flat_map(|tap| (0..inputs).map(move |i| tap + i * input_stride)).collect();
    let weights =
        Panels::new::<S>(Gathered { values: weights, rows: &rows, columns: &strided(outputs, output_stride) });

    let block = task_pixels(product.output_pixels(), patch.len() * outputs, outputs);
    let out_rows = strided(block, outputs);
    let mut output = Buffer::new(product.output_pixels() * outputs);
    let results = output.par_chunks_mut(block * outputs).with_max_len(LEAF).enumerate().map(|(task, out)| {
        let patches = padded.patches(product, task * block..task * block + out.len() / outputs);
        let left = Gathered { values: padded.values(), rows: &patches, columns: &patch };
        weights.multiply(simd, left, out, &out_rows[..patches.len()]);
        epilogue(task * block * outputs, out)
    });
    let results = results.collect();
    (output, results)
}

/// An input pixel is reached only by the taps that match its position modulo the stride: its phase. Each phase is
/// a convolution of the output's gradient with those taps.
pub(super) fn input_gradient<S: Simd>(simd: S, product: &Product, gradient: &[f32], weights: &[f32]) -> Buffer {
    let (Product { inputs, outputs, .. }, (input_stride, output_stride)) = (*product, product.weight_strides());
    let [down, across] = product.axes;
    // Input `i` takes tap `t` from output `(i + padding − t) / stride`, which this border keeps in bounds.
    let border = product.axes.map(|axis| {
        let last = (axis.input - 1 + axis.padding) / axis.stride;
        [(axis.size - 1) / axis.stride, (last + 1).saturating_sub(axis.output())]
    });
    let padded = Padded::new(gradient, [down.output(), across.output(), outputs], border);

    let columns = strided(inputs, input_stride);
    let phase = |index: usize| {
        let (mut patch, mut rows) = (Vec::new(), Vec::new());
        for y in (index / across.stride..down.size).step_by(down.stride) {
            for x in (index % across.stride..across.size).step_by(across.stride) {
                let start = padded.offset(0, border[0][0] - y / down.stride, border[1][0] - x / across.stride);
                patch.extend(start..start + outputs);
                rows.extend((0..outputs).map(|output| y * across.size + x + output * output_stride));
            }
        }
        (patch, Panels::new::<S>(Gathered { values: weights, rows: &rows, columns: &columns }))
    };
    let phases: Vec<_> = (0..down.stride * across.stride).map(phase).collect();

    let work = product.taps() * inputs * outputs;
    let block = phases.len() * task_pixels(product.input_pixels().div_ceil(phases.len()), work, inputs);
    let mut result = Buffer::new(product.input_pixels() * inputs);
    result.par_chunks_mut(block * inputs).with_max_len(LEAF).enumerate().for_each(|(task, out)| {
        let mut members = vec![(Vec::with_capacity(block), Vec::with_capacity(block)); phases.len()];
        let mut out_row = 0;
        for (image, y, xs) in lines(task * block..task * block + out.len() / inputs, down.input, across.input) {
            let y = y + down.padding;
            for x in xs.map(|x| x + across.padding) {
                let (patches, out_rows) = &mut members[y % down.stride * across.stride + x % across.stride];
                patches.push(padded.offset(image, y / down.stride, x / across.stride));
                out_rows.push(out_row);
                out_row += inputs;
            }
        }
        for ((patch, weights), (patches, out_rows)) in phases.iter().zip(&members) {
            weights.multiply(simd, Gathered { values: padded.values(), rows: patches, columns: patch }, out, out_rows);
        }
    });
    result
}

/// Each task sums one group of pixels into one block of one panel of the `[patch, outputs]` matrix.
pub(super) fn weight_gradient<S: Simd>(simd: S, product: &Product, gradient: &[f32], input: &[f32]) -> Buffer {
    const ROW_BLOCK: usize = 96 * TILE_ROWS;
    let (Product { inputs, outputs, .. }, pixels) = (*product, product.output_pixels());
    let padded = Padded::input_of(product, input);
    let patch = padded.patch(product);

    let stride = panel_stride::<S>(outputs);
    let (panels, blocks) = (outputs.div_ceil(stride), patch.len().div_ceil(ROW_BLOCK));
    let block = patch.len().div_ceil(blocks);
    let group_pixels = pixels.div_ceil(TASKS.div_ceil(panels * blocks)).next_multiple_of(4 * DEPTH_BLOCK);
    let groups = pixels.div_ceil(group_pixels);

    let (out_rows, gradient_rows) = (strided(block, stride), strided(2 * DEPTH_BLOCK, outputs));
    let mut partial = Buffer::new(groups * panels * blocks * block * stride);
    let tasks = partial.par_chunks_mut(block * stride).with_max_len(1).enumerate();
    tasks.with_min_len(TASK_WORK.div_ceil(block * stride * group_pixels.min(pixels))).for_each(|(task, out)| {
        let (first, column) = (task / (panels * blocks) * group_pixels, task / blocks % panels * stride);
        let (end, width) = (pixels.min(first + group_pixels), stride.min(outputs - column));
        let rows = patch.chunks(block).nth(task % blocks).unwrap_or_default();
        let step = (end - first).div_ceil(((end - first) / DEPTH_BLOCK).max(1));
        let (mut panel, columns) = (Buffer::new(step * stride), Vec::from_iter(column..column + width));
        for start in (first..end).step_by(step) {
            let patches = padded.patches(product, start..end.min(start + step));
            let mut right = Rows { values: &gradient[start * outputs + column..], stride: outputs, width };
            if panels > 1 {
                let values = &gradient[start * outputs..];
                gather(
                    Gathered { values, rows: &gradient_rows[..patches.len()], columns: &columns },
                    &mut panel,
                    stride,
                );
                right = Rows { values: &panel, stride, width };
            }
            let left = Gathered { values: padded.values(), rows, columns: &patches };
            gemm(simd, left, right, Target { values: out, rows: &out_rows[..rows.len()], add: start > first }, &mut []);
        }
    });

    let by_output: Vec<_> = (0..outputs).map(|o| o / stride * blocks * block * stride + o % stride).collect();
    let by_input: Vec<_> =
        (0..inputs).flat_map(|i| (0..product.taps()).map(move |t| (t * inputs + i) * stride)).collect();
    match product.weights {
        Weights::Conv => sum_groups(partial, groups, &by_output, &by_input),
        Weights::Dense => sum_groups(partial, groups, &by_input, &by_output),
    }
}
