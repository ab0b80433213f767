//! The transforms, at the points 0, ±1, ±2 and ∞. Each works on a vector of channels at once.

use std::ops::Range;

use pulp::Simd;

use super::Tiling;
use super::grid::{Grid, GridMut};
use crate::kernels::simd::Vector;

/// An array of an expression at each index, written out so that every index is a constant.
macro_rules! unrolled {
    (3, |$i:ident| $body:expr) => { unrolled!([0 1 2], |$i| $body) };
    (4, |$i:ident| $body:expr) => { unrolled!([0 1 2 3], |$i| $body) };
    (6, |$i:ident| $body:expr) => { unrolled!([0 1 2 3 4 5], |$i| $body) };
    ([$($index:literal)+], |$i:ident| $body:expr) => { [$({ let $i: usize = $index; $body }),+] };
}

/// `M x Mᵀ`, where `$line` multiplies by `M`. It loads `x` and stores the result through the two expressions.
macro_rules! sandwich {
    ($line:ident: $from:tt -> $to:tt, |$y:ident, $x:ident| $load:expr, |$value:ident| $store:expr) => {{
        let columns = unrolled!($from, |$x| $line(unrolled!($from, |$y| $load)));
        let _ = unrolled!($to, |$y| {
            let row = $line(unrolled!($from, |x| columns[x][$y]));
            unrolled!($to, |$x| {
                let $value = row[$x];
                $store
            })
        });
    }};
}

/// `Bᵀ d`.
#[inline(always)]
fn input_line<S: Simd>(d: [Vector<S>; 6]) -> [Vector<S>; 6] {
    let (even, odd) = (d[4].plus(-4.0, d[2]), d[3].plus(-4.0, d[1]));
    let (far, near) = (d[4] - d[2], d[3] - d[1]);
    let (first, last) = (far.plus(4.0, d[0] - d[2]), (d[5] - d[3]).plus(-4.0, near));
    [first, even + odd, even - odd, far.plus(2.0, near), far.plus(-2.0, near), last]
}

/// `Aᵀ m`.
#[inline(always)]
fn output_line<S: Simd>(m: [Vector<S>; 6]) -> [Vector<S>; 4] {
    let (sum_one, gap_one, sum_two, gap_two) = (m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]);
    [
        m[0] + sum_one + sum_two,
        gap_one.plus(2.0, gap_two),
        sum_one.plus(4.0, sum_two),
        gap_one.plus(8.0, gap_two) + m[5],
    ]
}

/// `A y`.
#[inline(always)]
fn output_gradient_line<S: Simd>(y: [Vector<S>; 4]) -> [Vector<S>; 6] {
    let (even_one, odd_one, even_two, odd_two) = (y[0] + y[2], y[1] + y[3], y[0].plus(4.0, y[2]), y[1].plus(4.0, y[3]));
    [y[0], even_one + odd_one, even_one - odd_one, even_two.plus(2.0, odd_two), even_two.plus(-2.0, odd_two), y[3]]
}

/// `G g`.
#[inline(always)]
fn filter_line<S: Simd>(g: [Vector<S>; 3]) -> [Vector<S>; 6] {
    let (one, two) = ((g[0] + g[2]) * (-1.0 / 6.0), g[0].plus(4.0, g[2]) * (1.0 / 24.0));
    let (sixth, twelfth) = (1.0 / 6.0, 1.0 / 12.0);
    [
        g[0] * 0.25,
        one.plus(-sixth, g[1]),
        one.plus(sixth, g[1]),
        two.plus(twelfth, g[1]),
        two.plus(-twelfth, g[1]),
        g[2],
    ]
}

/// `Gᵀ u`.
#[inline(always)]
fn filter_gradient_line<S: Simd>(u: [Vector<S>; 6]) -> [Vector<S>; 3] {
    let (one, two) = ((u[1] + u[2]) * (-1.0 / 6.0), u[3] + u[4]);
    let middle = ((u[2] - u[1]) * (1.0 / 6.0)).plus(1.0 / 12.0, u[3] - u[4]);
    [one.plus(0.25, u[0]).plus(1.0 / 24.0, two), middle, one.plus(1.0 / 6.0, two) + u[5]]
}

/// Some adjacent channels of a batch of images.
#[derive(Clone, Copy)]
pub(super) struct Channels {
    /// The channels of a pixel.
    pub of: usize,
    pub first: usize,
    pub count: usize,
}

/// Where 36 matrices keep their rows.
#[derive(Clone, Copy)]
pub(super) struct Planes {
    /// The distance between matrices.
    pub plane: usize,
    /// The distance between rows.
    pub stride: usize,
}

/// The `N×N` pixels centred on a tile, with `zeros` for those outside the image.
#[inline(always)]
fn pixels_around<'a, const N: usize>(
    tiling: Tiling,
    tile: usize,
    (images, channels): (&'a [f32], Channels),
    zeros: &'a [f32],
) -> Grid<'a, N> {
    let (image, top, left) = tiling.corner(tile);
    let (mut rows, mut columns) = ([None; N], [None; N]);
    for i in 0..N {
        let (y, x) = ((top + i).wrapping_sub((N - 4) / 2), (left + i).wrapping_sub((N - 4) / 2));
        if y < tiling.height {
            rows[i] = Some((image * tiling.height + y) * tiling.width * channels.of);
        }
        if x < tiling.width {
            columns[i] = Some(x * channels.of + channels.first);
        }
    }
    Grid::with_gaps(images, rows, columns, zeros)
}

/// Defines a transform of `$side`-sided tiles of images into one row for each tile in each of 36 matrices.
macro_rules! tiles_to_planes {
    ($(#[$doc:meta])* $name:ident, $line:ident, $side:tt) => {
        $(#[$doc])*
        pub(super) fn $name<S: Simd>(
            simd: S,
            (tiling, tiles): (Tiling, Range<usize>),
            (images, channels): (&[f32], Channels),
            (out, planes): (&mut [f32], Planes),
        ) {
            let zeros = vec![0.0; channels.count];
            vectorized!(simd, {
                let mut out = GridMut::<6>::new(out, planes.plane);
                let mut next = pixels_around::<$side>(tiling, tiles.start, (images, channels), &zeros);
                for (row, tile) in tiles.enumerate() {
                    let following = (tile + 1).min(tiling.tiles - 1);
                    let pixels = std::mem::replace(&mut next, pixels_around(tiling, following, (images, channels), &zeros));
                    for_lanes!(lanes in (simd, channels.count) {
                        next.prefetch(lanes);
                        let to = lanes.at(row * planes.stride);
                        sandwich!($line: $side -> 6, |y, x| pixels.load(y, x, lanes), |value| out.store(y, x, to, value));
                    });
                }
            });
        }
    };
}

tiles_to_planes!(
    /// `Bᵀ d B` for each tile.
    inputs, input_line, 6
);
tiles_to_planes!(
    /// `A y Aᵀ` for each tile.
    output_gradients, output_gradient_line, 4
);

/// `Aᵀ m A` for each tile, into images whose first pixel is `first_pixel` of the batch.
pub(super) fn outputs<S: Simd>(
    simd: S,
    (tiling, tiles): (Tiling, Range<usize>),
    (products, planes): (&[f32], Planes),
    (images, channels, first_pixel): (&mut [f32], Channels, usize),
) {
    vectorized!(simd, {
        let products = Grid::<6>::new(products, planes.plane);
        for (row, tile) in tiles.enumerate() {
            let (image, top, left) = tiling.corner(tile);
            let pixel = (image * tiling.height + top) * tiling.width + left - first_pixel;
            let out = &mut images[pixel * channels.of + channels.first..];
            let (height, width) = (tiling.height - top, tiling.width - left);
            for_lanes!(lanes in (simd, channels.count) {
                let from = lanes.at(row * planes.stride);
                sandwich!(output_line: 6 -> 4, |y, x| products.load(y, x, from), |value| if y < height && x < width {
                    lanes.at((y * tiling.width + x) * channels.of).store(out, value);
                });
            });
        }
    });
}

/// `G g Gᵀ`, from nine rows of `width` taps for each filter to one row in each matrix.
pub(super) fn filters<S: Simd>(simd: S, taps: &[f32], width: usize, (out, planes): (&mut [f32], Planes)) {
    vectorized!(simd, {
        let (count, stride) = (taps.len() / (9 * planes.stride), planes.stride);
        let (taps, mut out) = (Grid::<3>::new(taps, stride), GridMut::<6>::new(out, planes.plane));
        for row in 0..count {
            for_lanes!(lanes in (simd, width) {
                let (from, to) = (lanes.at(9 * row * stride), lanes.at(row * stride));
                sandwich!(filter_line: 3 -> 6, |y, x| taps.load(y, x, from), |value| out.store(y, x, to, value));
            });
        }
    });
}

/// `Gᵀ u G`, from one row in each matrix to nine rows of `width` taps for each filter.
pub(super) fn filter_gradients<S: Simd>(simd: S, (sums, planes): (&[f32], Planes), width: usize, taps: &mut [f32]) {
    vectorized!(simd, {
        let (count, stride) = (taps.len() / (9 * planes.stride), planes.stride);
        let (sums, mut taps) = (Grid::<6>::new(sums, planes.plane), GridMut::<3>::new(taps, stride));
        for row in 0..count {
            for_lanes!(lanes in (simd, width) {
                let (from, to) = (lanes.at(row * stride), lanes.at(9 * row * stride));
                sandwich!(filter_gradient_line: 6 -> 3, |y, x| sums.load(y, x, from), |value| taps.store(y, x, to, value));
            });
        }
    });
}
