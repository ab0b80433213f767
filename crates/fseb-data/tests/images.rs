//! Transforms of images.

use std::collections::HashSet;

use fseb_data::{Augment, Corrupt, Dataset, Error, Images, Scramble, Seed, Source, Transform};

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
    let transforms: [&dyn Transform<Images>; 2] = [&Corrupt::new(), &Scramble::new()];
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
