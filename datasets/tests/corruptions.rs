//! The regenerated corruptions, against the libraries with which CIFAR-10-C was made.
//!
//! The expected values come from SciPy, scikit-image, OpenCV, Pillow and ImageMagick, with the benchmark's parameters.

use fseb_data::{Images, Seed};
use fseb_datasets::{Corruption, Error};

/// Copies of one made-up image with waves of colour, fine detail and edges, in 256 levels.
fn images(count: usize) -> Images {
    Images::from_shape_fn((count, 32, 32, 3), |(_, y, x, channel)| {
        let wave = (0.6 * channel as f64 + 0.3 * y as f64 + 0.5 * x as f64).sin();
        let detail = (0.05 * x as f64 * y as f64).sin();
        let checks = ((x / 5 + y / 7) % 2) as f64;
        (255.0 * (0.45 + 0.2 * wave + 0.1 * detail + 0.1 * checks)).round() as f32 / 255.0
    })
}

#[test]
fn each_severity_changes_an_image_as_much_as_in_the_benchmark() {
    // The root mean square of the change, in levels, and the images that it takes to average out the randomness.
    for (corruption, count, expected) in [
        (Corruption::ImpulseNoise, 40, [13.5, 19.0, 23.1, 30.0, 35.6]),
        (Corruption::DefocusBlur, 1, [1.7, 4.4, 6.7, 8.6, 12.4]),
        (Corruption::GlassBlur, 10, [25.0, 24.9, 23.2, 38.5, 36.3]),
        (Corruption::MotionBlur, 60, [12.5, 20.0, 24.3, 24.8, 28.7]),
        (Corruption::ZoomBlur, 1, [17.8, 19.3, 22.3, 24.7, 27.5]),
        (Corruption::Snow, 60, [14.3, 28.8, 32.6, 45.0, 61.3]),
        (Corruption::Fog, 200, [11.4, 22.5, 28.3, 33.2, 39.9]),
        (Corruption::Saturate, 1, [18.6, 23.9, 13.3, 35.4, 53.5]),
        (Corruption::ElasticTransform, 200, [38.9, 36.3, 32.2, 29.1, 23.5]),
        (Corruption::JpegCompression, 1, [7.3, 8.9, 10.3, 10.8, 12.1]),
    ] {
        let clean = images(count);
        for (severity, expected) in (1..).zip(expected) {
            let change = corruption.apply(clean.clone(), severity, Seed::new(0)).unwrap() - &clean;
            let found = 255.0 * change.pow2().mean().unwrap().sqrt();
            assert!((found / expected - 1.0).abs() < 0.06, "{corruption} at {severity}: {found} for {expected}");
        }
    }
}

#[test]
fn corruptions_that_are_not_random_give_the_benchmarks_pixels() {
    // libjpeg rounds to whole numbers between its steps.
    for (corruption, tolerance, expected) in [
        (Corruption::DefocusBlur, 1.0, [125.0, 137.0, 169.0, 130.0]),
        (Corruption::ZoomBlur, 1.0, [122.0, 141.0, 149.0, 98.0]),
        (Corruption::Saturate, 1.0, [77.0, 97.0, 148.0, 100.0]),
        (Corruption::JpegCompression, 3.0, [132.0, 137.0, 169.0, 154.0]),
    ] {
        let corrupted = corruption.apply(images(1), 5, Seed::new(0)).unwrap();
        let found = [0, 7, 20, 31].map(|x| (255.0 * corrupted[[0, 9, x, 1]]).round());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{corruption}: {found:?}");
    }
}

#[test]
fn all_but_two_are_regenerated_for_images_of_any_shape() {
    let mut refused = Vec::new();
    for &corruption in Corruption::BENCHMARK {
        for shape in [(2, 9, 14, 3), (1, 1, 5, 1), (1, 1, 1, 2)] {
            match corruption.apply(Images::from_elem(shape, 0.4), 4, Seed::new(0)) {
                Ok(images) => assert!(images.dim() == shape && images.iter().all(|value| (0.0..=1.0).contains(value))),
                Err(Error::NotRegenerated(_)) => refused.push(corruption),
                Err(error) => panic!("{corruption}: {error}"),
            }
        }
        assert_eq!(corruption.can_be_regenerated(), !refused.contains(&corruption));
    }
    refused.dedup();
    assert_eq!(refused, [Corruption::Frost, Corruption::Spatter]);
}
