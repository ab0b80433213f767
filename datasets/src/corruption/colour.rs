//! Changes of contrast, brightness and saturation. A `level` is a severity counted from 0.

use fseb_data::Images;
use ndarray::Axis;

pub(super) fn contrast(mut images: Images, level: usize) -> Images {
    let factor = [0.75, 0.5, 0.4, 0.3, 0.15][level];
    for mut image in images.outer_iter_mut() {
        for mut channel in image.axis_iter_mut(Axis(2)) {
            let mean = channel.mean().unwrap_or_default();
            channel.mapv_inplace(|value| mean + (value - mean) * factor);
        }
    }
    images
}

/// Raises the V of HSV, which is a pixel's brightest channel.
pub(super) fn brightness(mut images: Images, level: usize) -> Images {
    let rise = [0.05, 0.1, 0.15, 0.2, 0.3][level];
    for mut pixel in images.lanes_mut(Axis(3)) {
        let brightest = pixel.fold(0.0_f32, |brightest, &value| brightest.max(value));
        pixel.mapv_inplace(|value| (brightest + rise).min(1.0) * if brightest > 0.0 { value / brightest } else { 1.0 });
    }
    images
}

/// Changes the S of HSV, which is the share by which a pixel's darkest channel lies below its brightest.
pub(super) fn saturate(mut images: Images, level: usize) -> Images {
    let (factor, rise) = [(0.3, 0.0), (0.1, 0.0), (1.5, 0.0), (2.0, 0.1), (2.5, 0.2)][level];
    for mut pixel in images.lanes_mut(Axis(3)) {
        let brightest = pixel.fold(0.0_f32, |brightest, &value| brightest.max(value));
        let range = brightest - pixel.fold(brightest, |darkest, &value| darkest.min(value));
        let new_range = (range * factor + rise * brightest).min(brightest);
        for (channel, value) in pixel.iter_mut().enumerate() {
            // HSV gives grey a hue of 0, which is red.
            let depth = if range > 0.0 { (brightest - *value) / range } else { f32::from(channel > 0) };
            *value = brightest - depth * new_range;
        }
    }
    images
}
