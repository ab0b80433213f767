//! Transforms of images.

use std::collections::HashSet;

use fseb_data::{
    Augment, Corrupt, Dataset, Distort, Error, Images, Resample, Scramble, Seed, Source, Transform, to_grey,
};

/// Where the one bright pixel of each of many 7×9 images lands, when it starts at (3, 2).
fn landings(augment: Augment) -> HashSet<(usize, usize)> {
    let images = Images::from_shape_fn((400, 7, 9, 2), |(_, y, x, c)| f32::from((y, x, c) == (3, 2, 1)));
    let moved = augment.apply(images, Seed::new(0)).unwrap();
    assert_eq!(moved.sum(), 400.0);
    moved.indexed_iter().filter(|&((.., c), &value)| c == 1 && value == 1.0).map(|((_, y, x, _), _)| (y, x)).collect()
}

#[test]
fn augmentation_reaches_every_shift_and_no_other() {
    assert_eq!(landings(Augment::default()), [(3, 2)].into());
    assert_eq!(landings(Augment::new(0, true)), [(3, 2), (3, 6)].into());
    assert_eq!(landings(Augment::new(1, false)), (2..=4).flat_map(|y| (1..=3).map(move |x| (y, x))).collect());
}

#[test]
fn context_transforms_are_seeded_and_keep_the_shape_and_range_of_any_image() {
    let transforms: [&dyn Transform<Images>; 3] = [&Corrupt::new(), &Distort::new(), &Scramble::new()];
    for transform in transforms {
        for shape in [(6, 28, 28, 1), (6, 9, 14, 3), (6, 1, 5, 2)] {
            let images = Images::from_shape_fn(shape, |(n, y, x, c)| ((n + 3 * y + 5 * x + c) % 11) as f32 / 10.0);
            let run = |seed| transform.apply(images.clone(), Seed::new(seed)).unwrap();
            assert_eq!(run(0).dim(), shape);
            assert!(run(0).iter().all(|value| (0.0..=1.0).contains(value)));
            assert_eq!(run(0), run(0));
            assert_ne!(run(0), run(1));
        }
        let standardised = Images::from_elem((1, 4, 4, 1), -0.8);
        assert!(matches!(transform.apply(standardised, Seed::new(0)), Err(Error::PixelRange { row: 0, .. })));
    }
}

#[test]
fn scrambling_cuts_away_about_half_of_an_image() {
    let scrambled = Scramble::new().apply(Images::ones((200, 28, 28, 1)), Seed::new(0)).unwrap();
    assert!((0.35..0.55).contains(&scrambled.mean().unwrap()));
}

#[test]
fn a_transform_that_is_applied_twice_draws_twice() {
    let image = Images::from_shape_fn((1, 1, 2, 1), |(_, _, x, _)| x as f32);
    let flip = Augment::new(0, true);
    let source = Dataset::new(image.clone(), vec![0]).unwrap().then(flip).then(flip);
    let flipped = (0..100).filter(|&step| source.batch(&[0], Seed::new(0).at(step)).unwrap().inputs != image).count();
    assert!((30..70).contains(&flipped));
}

#[test]
fn half_of_the_images_lose_a_square() {
    let erased = Augment::default().with_erase(3).apply(Images::ones((400, 7, 9, 2)), Seed::new(0)).unwrap();
    let lost: Vec<_> = erased.outer_iter().map(|image| (126.0 - image.sum()) as usize / 2).collect();
    assert_eq!(HashSet::from_iter(lost.iter().copied()), HashSet::from([0, 4, 6, 9]));
    assert!((170..230).contains(&lost.iter().filter(|&&pixels| pixels == 0).count()));
}

#[test]
fn resampling_has_the_values_of_its_definition() {
    let row = |values: &[f32], change: Resample| {
        let images = Images::from_shape_vec((1, 1, values.len(), 1), values.into()).unwrap();
        Vec::from_iter(change.apply(images, Seed::new(0)).unwrap().iter().map(|value| (value * 1e3).round() / 1e3))
    };
    assert_eq!(row(&[0.0, 0.2, 0.4, 1.0], Resample::Box([1, 2])), [0.1, 0.7]);
    assert_eq!(row(&[0.1, 0.7], Resample::Box([1, 4])), [0.1, 0.1, 0.7, 0.7]);
    // A cubic keeps a straight line straight, away from the edges.
    assert_eq!(row(&[0.0, 0.2, 0.4, 0.6, 0.8], Resample::Cubic([1, 10]))[3..7], [0.25, 0.35, 0.45, 0.55]);
    assert_eq!(row(&[0.0, 0.0, 1.0, 0.0, 0.0], Resample::Blur(1.0))[1..4], [0.242, 0.399, 0.242]);
    assert_eq!(to_grey(Images::from_shape_fn((1, 1, 1, 3), |(.., channel)| f32::from(channel == 1))).sum(), 0.587);
}
