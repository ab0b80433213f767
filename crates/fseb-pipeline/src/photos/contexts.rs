//! Pictures that are of no class: scrambled photos, noise and blanks, and the user's unrelated photos.

use fseb_data::{Error, Images, Rows, Scramble, Seed, Transform};
use fseb_error::Result;
use fseb_inputs::Preprocessing;
use ndarray::Array3;
use rand::RngExt;

use super::store::PhotoStore;

/// Training shifts photos by up to so many pixels. It mirrors none, since left and right may be what tells the classes apart.
pub(super) fn shift_of(preprocessing: &Preprocessing) -> u16 {
    (preprocessing.side / 16) as u16
}

/// Draws context points for a whole network, as pixels in `[0, 1]`.
///
/// A quarter are noise and blanks. The rest are scrambled from the rows of `pool`, except that half of them are
/// unrelated photos if there are any.
pub(super) fn context_pictures(store: &PhotoStore, count: usize, pool: &[usize], seed: Seed) -> Result<Images, Error> {
    let unrelated_rows = store.unrelated_rows();
    let noise_count = count / 4;
    let unrelated_count = if unrelated_rows.is_empty() { 0 } else { 3 * count / 8 };
    let scrambled = scrambled_photos(store, count - noise_count - unrelated_count, pool, seed)?;
    let mut stream = seed.stream("contexts");
    let unrelated = store.pixels((0..unrelated_count).map(|_| stream.random_range(unrelated_rows.clone())))?;
    let noise = noise_and_blanks(noise_count, store.preprocessing.side as usize, seed);
    scrambled.chain_rows(unrelated)?.chain_rows(noise)
}

/// Scrambles photos that are drawn from the rows of `pool`.
pub(super) fn scrambled_photos(store: &PhotoStore, count: usize, pool: &[usize], seed: Seed) -> Result<Images, Error> {
    let mut stream = seed.stream("pool");
    let photos = store.pixels((0..count).map(|_| pool[stream.random_range(0..pool.len())]))?;
    Scramble::new().apply(photos, seed)
}

/// Interpolates random values on a grid. By the size of the grid, a picture is one flat colour, a gradient, or noise in
/// every pixel.
pub(super) fn noise_and_blanks(count: usize, side: usize, seed: Seed) -> Images {
    let mut images = Images::zeros((count, side, side, 3));
    let mut stream = seed.stream("junk");
    let grid_sizes = [1, 1, 1, 2, side / 16, side / 7, side / 3, side, side];
    for mut image in images.outer_iter_mut() {
        let knots = grid_sizes[stream.random_range(0..grid_sizes.len())].max(1);
        let channels = if stream.random_bool(0.3) { 1 } else { 3 };
        let contrast = stream.random_range(0.5..1.5);
        let draw_value = || (0.5 + contrast * (stream.random::<f32>() - 0.5)).clamp(0.0, 1.0);
        let grid = Array3::from_shape_simple_fn((knots + 1, knots + 1, channels), draw_value);
        // A pixel lies at a knot, and some share of the way to the next.
        let locate = |pixel: usize| {
            let scaled = pixel * (knots - 1);
            (scaled / (side - 1), (scaled % (side - 1)) as f32 / (side - 1) as f32)
        };
        for ((y, x, channel), value) in image.indexed_iter_mut() {
            let (top, down) = locate(y);
            let (left, across) = locate(x);
            let channel = channel % channels;
            let along = |row| grid[[row, left, channel]] * (1.0 - across) + grid[[row, left + 1, channel]] * across;
            *value = along(top) * (1.0 - down) + along(top + 1) * down;
        }
    }
    images
}

/// Corrupts photos in the ways that the report tries, and describes each.
pub(super) fn corruptions(photos: &Images, seed: Seed) -> Result<[(&'static str, Images); 4], Error> {
    let (count, side, ..) = photos.dim();
    let mut stream = seed.stream("noise");
    Ok([
        ("Heavy noise added", photos.mapv(|value| (value + stream.random::<f32>() - 0.5).clamp(0.0, 1.0))),
        ("Colours inverted", 1.0 - photos),
        ("Scrambled", Scramble::new().apply(photos.clone(), seed)?),
        ("Replaced by noise or a blank", noise_and_blanks(count, side, seed)),
    ])
}
