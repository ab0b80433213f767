//! The steps of JPEG that lose detail: colour at half the resolution, and rounded cosine coefficients.
//!
//! The benchmark used libjpeg's defaults. The `image` crate's encoder keeps colour at full resolution, which harms a
//! small image much less.

use std::f32::consts::PI;

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis, s};

const BLOCK: usize = 8;
type Table = [[u8; BLOCK]; BLOCK];

/// The rounding steps of brightness at quality 50, from Annex K of the standard.
const LUMA_STEPS: Table = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
];

/// The same for colour.
const CHROMA_STEPS: Table = [
    [17, 18, 24, 47, 99, 99, 99, 99],
    [18, 21, 26, 66, 99, 99, 99, 99],
    [24, 26, 56, 99, 99, 99, 99, 99],
    [47, 66, 99, 99, 99, 99, 99, 99],
    [99; BLOCK],
    [99; BLOCK],
    [99; BLOCK],
    [99; BLOCK],
];

/// The image after it has been saved and read again. A `level` is a severity counted from 0. In an image that is not
/// RGB, each channel is treated as brightness.
pub(super) fn compress(image: ArrayView3<f32>, level: usize) -> Array3<f32> {
    let quality = [80, 65, 58, 50, 40][level];
    let mut image = &image * 255.0 - 128.0;
    if image.dim().2 != 3 {
        for mut channel in image.axis_iter_mut(Axis(2)) {
            let rounded = quantised(channel.view(), &LUMA_STEPS, quality);
            channel.assign(&rounded);
        }
        return (image + 128.0) / 255.0;
    }

    let [red, green, blue] = [0, 1, 2].map(|channel| image.index_axis(Axis(2), channel));
    let luma = &red * 0.299 + &green * 0.587 + &blue * 0.114;
    let through_chroma = |channel: ArrayView2<f32>, range: f32| {
        let chroma = halved(((&channel - &luma) / range).view());
        doubled(quantised(chroma.view(), &CHROMA_STEPS, quality).view(), luma.dim()) * range
    };
    let red_excess = through_chroma(red, 1.402);
    let blue_excess = through_chroma(blue, 1.772);
    let green_excess = (&red_excess * 0.299 + &blue_excess * 0.114) / -0.587;

    let luma = quantised(luma.view(), &LUMA_STEPS, quality);
    for (mut channel, excess) in image.axis_iter_mut(Axis(2)).zip([red_excess, green_excess, blue_excess]) {
        channel.assign(&(excess + &luma));
    }
    (image + 128.0) / 255.0
}

/// The value at a row and column, where the last ones repeat outward.
fn padded(plane: ArrayView2<f32>, y: usize, x: usize) -> f32 {
    plane[[y.min(plane.nrows() - 1), x.min(plane.ncols() - 1)]]
}

/// Rounds the cosine coefficients of each block to multiples of their steps.
fn quantised(plane: ArrayView2<f32>, table: &Table, quality: u32) -> Array2<f32> {
    let percent = if quality < 50 { 5000 / quality } else { 200 - 2 * quality };
    let steps = Array2::from_shape_fn((BLOCK, BLOCK), |(y, x)| ((u32::from(table[y][x]) * percent + 50) / 100) as f32);
    let cosines = Array2::from_shape_fn((BLOCK, BLOCK), |(wave, at)| {
        let size = if wave == 0 { 0.125_f32.sqrt() } else { 0.5 };
        size * (PI * wave as f32 * (at as f32 + 0.5) / BLOCK as f32).cos()
    });

    let (height, width) = plane.dim();
    let shape = (height.next_multiple_of(BLOCK), width.next_multiple_of(BLOCK));
    let mut whole = Array2::from_shape_fn(shape, |(y, x)| padded(plane, y, x));
    for mut block in whole.exact_chunks_mut((BLOCK, BLOCK)) {
        let coefficients = (cosines.dot(&block).dot(&cosines.t()) / &steps).round() * &steps;
        block.assign(&cosines.t().dot(&coefficients).dot(&cosines));
    }
    whole.slice_move(s![..height, ..width]).mapv_into(|value| value.clamp(-128.0, 127.0))
}

/// The mean of each 2×2 pixels.
fn halved(plane: ArrayView2<f32>) -> Array2<f32> {
    Array2::from_shape_fn((plane.nrows().div_ceil(2), plane.ncols().div_ceil(2)), |(y, x)| {
        (0..4).map(|corner| padded(plane, 2 * y + corner / 2, 2 * x + corner % 2)).sum::<f32>() / 4.0
    })
}

/// Undoes [`halved`] by linear interpolation.
fn doubled(plane: ArrayView2<f32>, shape: (usize, usize)) -> Array2<f32> {
    let neighbour = |index: usize| if index.is_multiple_of(2) { (index / 2).saturating_sub(1) } else { index / 2 + 1 };
    Array2::from_shape_fn(shape, |(y, x)| {
        let along = |row| 0.75 * padded(plane, row, x / 2) + 0.25 * padded(plane, row, neighbour(x));
        0.75 * along(y / 2) + 0.25 * along(neighbour(y))
    })
}
