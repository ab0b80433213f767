//! Noise that is drawn for each value by itself. A `level` is a severity counted from 0.

use fseb_data::{Images, Stream};
use rand::RngExt;
use rand_distr::Poisson;

use super::normal;

pub(super) fn gaussian(images: Images, level: usize, stream: &mut Stream) -> Images {
    let sigma = [0.04, 0.06, 0.08, 0.09, 0.1][level];
    images.mapv_into(|value| value + sigma * normal(stream))
}

pub(super) fn speckle(images: Images, level: usize, stream: &mut Stream) -> Images {
    let sigma = [0.06, 0.1, 0.12, 0.16, 0.2][level];
    images.mapv_into(|value| value + value * sigma * normal(stream))
}

pub(super) fn shot(images: Images, level: usize, stream: &mut Stream) -> Images {
    let photons_in_white = [500.0, 250.0, 100.0, 75.0, 50.0][level];
    images.mapv_into(|value| {
        Poisson::new(value * photons_in_white).map_or(0.0, |photons| stream.sample(photons) / photons_in_white)
    })
}

pub(super) fn impulse(images: Images, level: usize, stream: &mut Stream) -> Images {
    let share = [0.01, 0.02, 0.03, 0.05, 0.07][level];
    images.mapv_into(|value| if stream.random_bool(share) { f32::from(stream.random::<bool>()) } else { value })
}
