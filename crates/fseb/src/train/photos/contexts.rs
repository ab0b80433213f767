//! Pictures that are of no class: scrambled photos, noise and blanks, and the user's unrelated photos.

use fseb_data::{Error, Images, Rows, Scramble, Seed, Transform};
use ndarray::Array3;
use rand::RngExt;

use super::album::Album;

impl Album {
    /// Context points as pixels in `[0, 1]`. One in four is [`junk`]; the rest are scrambled from the rows of `pool`,
    /// or, half of them, unrelated photos if there are any.
    pub(super) fn contexts(&self, count: usize, pool: &[usize], seed: Seed) -> Result<Images, Error> {
        let (mut stream, unrelated) = (seed.stream("contexts"), self.unrelated());
        let [junk_count, unrelated_count] = [count / 4, if unrelated.is_empty() { 0 } else { 3 * count / 8 }];
        let own = self.scrambled(count - junk_count - unrelated_count, pool, seed)?;
        let others = self.pixels((0..unrelated_count).map(|_| stream.random_range(unrelated.clone())))?;
        own.chain_rows(others)?.chain_rows(junk(junk_count, self.setup.side as usize, seed))
    }

    pub(super) fn scrambled(&self, count: usize, pool: &[usize], seed: Seed) -> Result<Images, Error> {
        let mut stream = seed.stream("pool");
        Scramble::new().apply(self.pixels((0..count).map(|_| pool[stream.random_range(0..pool.len())]))?, seed)
    }
}

/// Random values on a grid, interpolated: from one flat colour, through gradients, to noise in every pixel.
pub(super) fn junk(count: usize, side: usize, seed: Seed) -> Images {
    let (mut images, mut stream) = (Images::zeros((count, side, side, 3)), seed.stream("junk"));
    for mut image in images.outer_iter_mut() {
        let knots = [1, 1, 1, 2, side / 16, side / 7, side / 3, side, side][stream.random_range(0..9)].max(1);
        let (channels, reach) = (if stream.random_bool(0.3) { 1 } else { 3 }, stream.random_range(0.5..1.5));
        let value = || (0.5 + reach * (stream.random::<f32>() - 0.5)).clamp(0.0, 1.0);
        let grid = Array3::from_shape_simple_fn((knots + 1, knots + 1, channels), value);
        let place = |pixel: usize| {
            (pixel * (knots - 1) / (side - 1), (pixel * (knots - 1) % (side - 1)) as f32 / (side - 1) as f32)
        };
        for ((y, x, channel), value) in image.indexed_iter_mut() {
            let ((top, down), (left, across), channel) = (place(y), place(x), channel % channels);
            let along = |row| grid[[row, left, channel]] * (1.0 - across) + grid[[row, left + 1, channel]] * across;
            *value = along(top) * (1.0 - down) + along(top + 1) * down;
        }
    }
    images
}

/// The photos, corrupted in ways that the report tries.
pub(super) fn corruptions(photos: &Images, seed: Seed) -> Result<[(&'static str, Images); 4], Error> {
    let mut stream = seed.stream("noise");
    Ok([
        ("Heavy noise added", photos.mapv(|value| (value + stream.random::<f32>() - 0.5).clamp(0.0, 1.0))),
        ("Colours inverted", 1.0 - photos),
        ("Scrambled", Scramble::new().apply(photos.clone(), seed)?),
        ("Replaced by noise or a blank", junk(photos.dim().0, photos.dim().1, seed)),
    ])
}
