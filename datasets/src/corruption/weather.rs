//! Snow and fog. A `level` is a severity counted from 0.

use fseb_data::{Stream, to_grey};
use ndarray::{Array2, Array3, ArrayView3, Axis, s};
use rand::RngExt;

use super::blur::{enlarged, streaked};
use super::normal;

/// The flakes are the peaks of enlarged noise, streaked downward, and laid over the image once more upside down.
pub(super) fn snow(image: ArrayView3<f32>, level: usize, stream: &mut Stream) -> Array3<f32> {
    let mean = [0.1, 0.1, 0.15, 0.25, 0.3][level];
    let spread = [0.2, 0.2, 0.3, 0.3, 0.3][level];
    let flake_size = [1.0, 1.0, 1.75, 2.25, 1.25][level];
    let threshold = [0.6, 0.5, 0.55, 0.6, 0.65][level];
    let (radius, sigma) = [(8, 3.0), (10, 4.0), (10, 4.0), (12, 6.0), (14, 12.0)][level];
    let kept = [0.95, 0.9, 0.9, 0.85, 0.8][level];

    let (height, width, _) = image.dim();
    let noise = Array3::from_shape_simple_fn((height, width, 1), || mean + spread * normal(stream));
    let flakes =
        enlarged(noise.view(), flake_size).mapv_into(|value| if value < threshold { 0.0 } else { value.min(1.0) });
    let flakes = streaked(flakes.view(), radius, sigma, stream.random_range(-135.0..-45.0));

    let mut pale = image.to_owned();
    let grey = to_grey(image.to_owned().insert_axis(Axis(0))).remove_axis(Axis(0));
    pale.zip_mut_with(&grey, |value, grey| *value = kept * *value + (1.0 - kept) * value.max(1.5 * grey + 0.5));
    pale + &flakes + flakes.slice(s![..;-1, ..;-1, ..])
}

pub(super) fn fog(image: ArrayView3<f32>, level: usize, stream: &mut Stream) -> Array3<f32> {
    let (density, decay) = [(0.2, 3.0), (0.5, 3.0), (0.75, 2.5), (1.0, 2.0), (1.5, 1.75)][level];
    let (height, width, _) = image.dim();
    let cloud = plasma(height.max(width).next_power_of_two(), decay, stream);
    let cloud = cloud.slice(s![..height, ..width]).insert_axis(Axis(2));
    let brightest = image.fold(0.0_f32, |brightest, &value| brightest.max(value));
    (&cloud * density + image) * (brightest / (brightest + density))
}

/// A fractal in `[0, 1]` by the diamond-square algorithm, on a square that wraps around and whose side is a power of
/// two. The noise shrinks by the square of `decay` from each scale to the next.
fn plasma(side: usize, decay: f32, stream: &mut Stream) -> Array2<f32> {
    let mut map = Array2::<f32>::zeros((side, side));
    let mut reach = 1.0;
    let mut half = side / 2;
    while half > 0 {
        let back = side - half;
        let diagonal = [(half, half), (half, back), (back, half), (back, back)];
        let straight = [(0, half), (0, back), (half, 0), (back, 0)];
        // The centres of the squares come first, and then the middles of their sides.
        for (top, left, neighbours) in [(half, half, diagonal), (0, half, straight), (half, 0, straight)] {
            for y in (top..side).step_by(2 * half) {
                for x in (left..side).step_by(2 * half) {
                    let sum: f32 =
                        neighbours.iter().map(|(down, across)| map[[(y + down) % side, (x + across) % side]]).sum();
                    map[[y, x]] = sum / 4.0 + reach * stream.random_range(-1.0..1.0);
                }
            }
        }
        reach /= decay * decay;
        half /= 2;
    }
    map -= map.fold(0.0_f32, |lowest, &value| lowest.min(value));
    let highest = map.fold(f32::MIN_POSITIVE, |highest, &value| highest.max(value));
    map / highest
}
