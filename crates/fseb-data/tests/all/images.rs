//! Transforms of images.

use std::collections::HashSet;

use fseb_data::pixels::{gaussian_weights, smooth, warp};
use fseb_data::{
    AugMix, Augment, Corrupt, Dataset, Distort, Error, Images, PaperDistort, Resample, Scramble, Seed, Source,
    Transform, to_grey,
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
    let transforms: [&dyn Transform<Images>; 5] =
        [&Corrupt::new(), &Distort::new(), &PaperDistort::new(), &Scramble::new(), &AugMix::default()];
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

#[test]
fn the_papers_distortion_inverts_half_of_the_images_but_for_their_black_and_keeps_their_hue() {
    // The left half is black, and the right a dark red.
    let images =
        Images::from_shape_fn((400, 7, 7, 3), |(_, _, x, channel)| if x < 4 { 0.0 } else { [0.3, 0.1, 0.1][channel] });
    let distorted = PaperDistort::new().apply(images, Seed::new(0)).unwrap();
    let mut inverted = 0;
    for image in distorted.outer_iter() {
        let [one_side, other_side] = [0, 6].map(|x| [0, 1, 2].map(|channel| image[[3, x, channel]]));
        let ([red, green, blue], black) =
            if one_side[0] > other_side[0] { (one_side, other_side) } else { (other_side, one_side) };
        assert!(green == blue && black[0] == black[1] && black[0] < green, "{image}");
        inverted += usize::from(red <= green);
    }
    assert!((170..230).contains(&inverted), "{inverted}");
}

#[test]
fn augmix_mixes_with_weights_that_add_up_to_one_and_refuses_bad_settings() {
    // No operation at severity 0 changes this grey, which is a multiple of 16 levels.
    let grey = Images::from_elem((50, 4, 4, 3), 96.0 / 255.0);
    let mut augmix = AugMix::default();
    augmix.severity = 0;
    assert!((augmix.apply(grey.clone(), Seed::new(0)).unwrap() - &grey).iter().all(|gap| gap.abs() < 1e-5));

    augmix.severity = 11;
    assert!(augmix.apply(grey.clone(), Seed::new(0)).unwrap_err().to_string().contains("from 0 to 10"));
    augmix = AugMix::default();
    augmix.chains = 0;
    assert!(augmix.apply(grey, Seed::new(0)).unwrap_err().to_string().contains("at least 1"));
}

#[test]
fn warping_and_smoothing_interpolate_and_mirror_at_the_edges() {
    let row = ndarray::array![[[0.0], [4.0], [8.0]]];
    let values = |image: ndarray::Array3<f32>| Vec::from_iter(image.iter().map(|value| (value * 1e3).round() / 1e3));
    assert_eq!(values(warp(row.view(), |_, x| [0.0, x as f32 + 0.25])), [1.0, 5.0, 7.0]);
    assert_eq!(values(warp(row.view(), |_, x| [7.0, x as f32 - 2.0])), [8.0, 4.0, 0.0]);
    // At this width, each neighbour has half the weight of the pixel itself.
    let sigma = (0.5 / 2.0_f32.ln()).sqrt();
    assert_eq!(values(smooth(row.view(), gaussian_weights(sigma))), [2.0, 4.0, 6.0]);
}

#[test]
fn alternating_flips_show_every_image_both_ways_in_two_epochs() {
    use fseb_data::{AlternatingFlips, Dataset, Source};

    let images = Images::from_shape_fn((40, 1, 2, 1), |(_, _, column, _)| column as f32);
    let source = AlternatingFlips::new(Dataset::new(images, vec![0; 40]).unwrap(), 3.try_into().unwrap(), Seed::new(0));
    let mirrored_at = |step| {
        let batch = source.batch(&Vec::from_iter(0..40), Seed::new(0).at(step)).unwrap();
        Vec::from_iter(batch.inputs.outer_iter().map(|image| image[[0, 0, 0]] == 1.0))
    };
    let first = mirrored_at(0);
    assert!((10..30).contains(&first.iter().filter(|&&is_mirrored| is_mirrored).count()));
    assert_eq!([mirrored_at(2), mirrored_at(6)], [first.clone(), first.clone()]);
    assert!(mirrored_at(3).iter().zip(&first).all(|(second, first)| second != first));
}

#[test]
fn a_ramp_jumps_where_two_points_share_a_time_and_refuses_disorder() {
    use fseb_data::Ramp;

    let ramp = Ramp::new([[0.25, 1.0], [0.5, 3.0], [0.5, 9.0]]).unwrap();
    assert_eq!([0.0, 0.375, 0.5, 1.0].map(|done| ramp.at(done)), [1.0, 2.0, 9.0, 9.0]);
    for points in [vec![], vec![[0.5, 1.0], [0.4, 1.0]], vec![[2.0, 1.0]], vec![[0.0, f64::NAN]]] {
        assert!(Ramp::new(points).is_err());
    }
}
