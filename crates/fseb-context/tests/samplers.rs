//! Each sampler draws what it says.

use std::collections::HashSet;

use fseb_context::{
    Error, Mixture, Noise, Pool, Sampler, ShuffledColumns, Spikes, UniformBox, corrupted, scrambled, shuffled,
};
use fseb_data::{Images, Rows, Seed};
use ndarray::{Array2, array};

/// Draws `count` points, and checks on the way that the seed decides them.
fn draw<X: Rows + PartialEq>(sampler: impl Sampler<X>, count: usize) -> X {
    let at = |step| sampler.sample(count, Seed::new(0).at(step)).unwrap().into_points();
    assert!(at(0) == at(0) && at(0) != at(1));
    assert_eq!(at(0).row_count(), count);
    assert_eq!(sampler.sample(0, Seed::new(0)).unwrap().points().row_count(), 0);
    at(0)
}

#[test]
fn a_box_fills_the_range_of_each_column_and_its_margin() {
    let points = draw(UniformBox::around(array![[0.0, 10.0], [1.0, 14.0]].view(), 2.0).unwrap(), 2000);
    for (column, (low, high)) in points.columns().into_iter().zip([(-2.0, 3.0), (8.0, 16.0)]) {
        assert!(column.iter().all(|value| (low..=high).contains(value)));
        assert!(column.iter().any(|&value| value < low + 0.1) && column.iter().any(|&value| value > high - 0.1));
    }
}

#[test]
fn shuffled_columns_keep_the_values_and_lose_their_pairing() {
    let points = draw(ShuffledColumns::new(array![[0.0, 10.0], [1.0, 11.0]]).unwrap(), 100);
    let pairs: HashSet<_> = points.outer_iter().map(|row| (row[0] as u8, row[1] as u8)).collect();
    assert_eq!(pairs, [(0, 10), (0, 11), (1, 10), (1, 11)].into());
}

#[test]
fn noise_has_the_given_spread_around_a_row() {
    let points = draw(Noise::new(array![[5.0, 5.0]], 3.0).unwrap(), 5000);
    assert!((points.mean().unwrap() - 5.0).abs() < 0.1 && (points.std(0.0) - 3.0).abs() < 0.1);
}

#[test]
fn spikes_move_a_few_columns_by_four_to_thirty_two_either_way() {
    let points = draw(Spikes::new(Array2::zeros((2, 10)), 3).unwrap(), 300);
    let moved: HashSet<_> = points.outer_iter().map(|row| row.iter().filter(|&&value| value != 0.0).count()).collect();
    assert_eq!(moved, [1, 2, 3].into());
    assert!(points.iter().all(|&value| value == 0.0 || (4.0..=32.0).contains(&value.abs())));
    assert!(points.iter().any(|&value| value > 16.0) && points.iter().any(|&value| value < -16.0));
}

#[test]
fn images_are_drawn_in_their_own_shape() {
    let images = Images::from_shape_fn((5, 9, 12, 3), |(n, y, x, c)| ((n + y + x + c) % 4) as f32 / 3.0);
    assert_eq!(draw(corrupted(images.clone()).unwrap(), 7).dim(), (7, 9, 12, 3));
    assert_eq!(draw(scrambled(images.clone()).unwrap(), 7).dim(), (7, 9, 12, 3));
    assert_eq!(draw(UniformBox::around(images.view(), 0.0).unwrap(), 7).dim(), (7, 9, 12, 3));
}

#[test]
fn a_shuffled_image_keeps_each_of_its_pixels_whole_and_in_another_place() {
    let image = Images::from_shape_fn((1, 5, 7, 3), |(_, y, x, channel)| (100 * channel + 7 * y + x) as f32);
    let pixels = |image: ndarray::ArrayView3<f32>| Vec::from_iter(image.rows().into_iter().map(|pixel| pixel.to_vec()));
    let original = pixels(image.index_axis(ndarray::Axis(0), 0));

    let drawn: Vec<_> = draw(shuffled(image).unwrap(), 2).outer_iter().map(pixels).collect();
    assert_ne!(drawn[0], drawn[1]);
    for mut found in drawn {
        assert!(found.iter().zip(&original).filter(|(found, original)| found == original).count() < 7);
        found.sort_by(|a, b| a[0].total_cmp(&b[0]));
        assert_eq!(found, original);
    }
}

#[test]
fn a_mixture_gives_each_part_its_share_even_of_single_points() {
    let mixture = Mixture::of(1.0, Pool::new(vec![0]).unwrap()).unwrap().and(3.0, Pool::new(vec![1]).unwrap()).unwrap();
    let ones = |count, step| mixture.sample(count, Seed::new(0).at(step)).unwrap().points().iter().sum::<usize>();
    assert_eq!(ones(32, 0), 24);
    assert!((700..800).contains(&(0..1000).map(|step| ones(1, step)).sum::<usize>()));
}

#[test]
fn an_id_stands_for_one_unchanged_point() {
    let doubled = |rows: Vec<i32>, _| Ok(rows.iter().map(|row| row * 2).collect());
    let mixture = Mixture::of(1.0, Pool::new(vec![1, 2]).unwrap())
        .and_then(|mixture| mixture.and(1.0, Pool::new(vec![3, 4]).unwrap()))
        .and_then(|mixture| mixture.and(1.0, Pool::new(vec![5]).unwrap().then(doubled)))
        .unwrap();
    let context = mixture.sample(90, Seed::new(0)).unwrap();
    let pairs: HashSet<_> = context.points().iter().zip(context.ids()).collect();
    assert_eq!(pairs.len(), 5);
    assert_eq!(context.ids().iter().collect::<HashSet<_>>().len(), 5);
    assert!(pairs.contains(&(&10, &None)));
}

#[test]
fn bad_settings_and_data_are_refused() {
    let table = || array![[0.0], [1.0]];
    assert!(matches!(Noise::new(table(), 0.0), Err(Error::Setting { .. })));
    assert!(matches!(Spikes::new(table(), 0), Err(Error::Setting { .. })));
    assert!(matches!(UniformBox::around(table().view(), f32::NAN), Err(Error::Setting { .. })));
    assert!(matches!(Mixture::<Array2<f32>>::of(-1.0, Pool::new(table()).unwrap()), Err(Error::Setting { .. })));
    assert!(matches!(Pool::new(Vec::<u8>::new()), Err(Error::Data(fseb_data::Error::Empty))));
    assert!(ShuffledColumns::new(array![[0.0], [f32::NAN]]).unwrap_err().to_string().contains("row 1"));

    let wide = ShuffledColumns::new(array![[0.0, 0.0]]).unwrap();
    let uneven = Mixture::of(1.0, wide).unwrap().and(1.0, ShuffledColumns::new(table()).unwrap()).unwrap();
    assert!(uneven.sample(4, Seed::new(0)).unwrap_err().to_string().contains("shape [1]"));
}

#[test]
fn sequences_are_disturbed_as_the_table_of_their_values_is() {
    let table = Array2::from_shape_fn((5, 12), |(row, place)| (12 * row + place) as f32);
    let sequences = table.clone().into_shape_with_order((5, 4, 3)).unwrap();
    let flat = |sampler: &dyn Sampler<ndarray::Array3<f32>>| {
        sampler.sample(7, Seed::new(1)).unwrap().into_points().into_shape_with_order((7, 12)).unwrap()
    };
    let of_table = |sampler: &dyn Sampler<Array2<f32>>| sampler.sample(7, Seed::new(1)).unwrap().into_points();
    let shuffled = flat(&ShuffledColumns::new(sequences.clone()).unwrap());
    assert!(shuffled.indexed_iter().all(|((_, place), &value)| value as usize % 12 == place));
    assert_eq!(shuffled, of_table(&ShuffledColumns::new(table.clone()).unwrap()));
    assert_eq!(flat(&Noise::new(sequences.clone(), 2.0).unwrap()), of_table(&Noise::new(table.clone(), 2.0).unwrap()));
    assert_eq!(flat(&Spikes::new(sequences, 9).unwrap()), of_table(&Spikes::new(table, 9).unwrap()));
}
