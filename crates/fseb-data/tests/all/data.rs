//! Streams, splits and standardisation.

use std::collections::HashSet;

use fseb_data::{Dataset, Error, Rows, Seed, Source, Standardiser};
use ndarray::{Array2, Axis, array};
use rand::RngExt;

#[test]
fn every_part_of_a_key_names_another_stream() {
    let seed = Seed::new(1);
    let fork = seed.fork("a", 0);
    let keys =
        [seed, Seed::new(2), seed.member(1), seed.rank(1), seed.at(1), fork, seed.fork("a", 1), fork.fork("a", 0)];
    let draws: HashSet<u64> = keys.iter().flat_map(|key| ["a", "b"].map(|name| key.stream(name).random())).collect();
    assert_eq!(draws.len(), 2 * keys.len());
}

fn numbered(labels: Vec<usize>) -> Dataset<Vec<usize>> {
    Dataset::new((0..labels.len()).collect(), labels).unwrap()
}

#[test]
fn a_split_is_a_seeded_partition_that_keeps_rows_with_their_labels() {
    let data = numbered((0..50).map(|row| row % 7).collect());
    let (kept, held) = data.split(0.2, Seed::new(0)).unwrap();
    assert_eq!((kept.examples(), held.examples()), (40, 10));
    assert_eq!(kept.inputs().iter().chain(held.inputs()).collect::<HashSet<_>>().len(), 50);
    assert!(held.inputs().iter().zip(held.targets()).all(|(row, &label)| row % 7 == label));
    assert_eq!(held.inputs(), data.split(0.2, Seed::new(0)).unwrap().1.inputs());
    assert_ne!(held.inputs(), data.split(0.2, Seed::new(1)).unwrap().1.inputs());
}

#[test]
fn a_stratified_split_keeps_the_shares_and_every_class() {
    let data = numbered([vec![0; 80], vec![1; 10], vec![2]].concat());
    let (kept, held) = data.split_stratified(0.5, Seed::new(0)).unwrap();
    let count = |data: &Dataset<_>, class| data.targets().iter().filter(|&&label| label == class).count();
    assert_eq!([0, 1, 2].map(|class| count(&held, class)), [40, 5, 0]);
    assert_eq!(count(&kept, 2), 1);
}

#[test]
fn bad_data_is_refused_with_its_cause() {
    assert!(matches!(Dataset::new(vec![1, 2], vec![0]), Err(Error::Lengths { inputs: 2, targets: 1 })));
    assert!(matches!(Dataset::new(Vec::<u8>::new(), Vec::<u8>::new()), Err(Error::Empty)));
    let data = numbered(vec![0; 4]);
    for share in [0.0, 0.01, 1.0, -1.0, f64::NAN] {
        assert!(matches!(data.split(share, Seed::new(0)), Err(Error::Split { .. })), "{share}");
    }
    assert!(matches!(data.select(&[4]), Err(Error::Row { row: 4, rows: 4 })));
    assert!(matches!(array![[1, 2]].chain_rows(array![[1]]), Err(Error::Shape { .. })));
    assert!(matches!(Standardiser::fit(array![[1.0], [f32::NAN]].view()), Err(Error::NotFinite { row: 1 })));
}

#[test]
fn rows_are_taken_alike_from_any_memory_layout() {
    let transposed = array![[1, 3], [2, 4]].reversed_axes();
    assert_eq!(transposed.take_rows(&[1, 0, 1]).unwrap(), array![[3, 4], [1, 2], [3, 4]]);
}

#[test]
fn standardised_columns_have_unit_spread_and_constant_ones_stay_finite() {
    let table = Array2::from_shape_fn((10, 3), |(row, column)| [row as f32, 1e4 + 0.5 * row as f32, 0.1][column]);
    let standard = Standardiser::fit(table.view()).unwrap().standardise(table).unwrap();
    assert!(standard.mean_axis(Axis(0)).unwrap().iter().all(|mean| mean.abs() < 1e-5));
    assert!((standard.std_axis(Axis(0), 0.0) - array![1.0, 1.0, 0.0]).iter().all(|gap| gap.abs() < 1e-5));
}

#[test]
fn a_vector_is_standardised_as_one_column() {
    let standardiser = Standardiser::fit(array![1.0, 5.0].view()).unwrap();
    assert_eq!(standardiser.standardise(array![1.0, 5.0, 7.0]).unwrap(), array![-1.0, 1.0, 2.0]);
}

#[test]
fn the_rank_can_be_changed_before_or_after_a_fork() {
    assert_eq!(Seed::new(1).rank(3).fork("a", 0).rank(0), Seed::new(1).fork("a", 0));
}

#[test]
fn joint_standardisation_keeps_columns_in_one_unit() {
    let table = array![[0.0, 4.0], [0.0, 4.0]];
    let standardiser = Standardiser::fit_jointly(table.view()).unwrap();
    assert_eq!(standardiser.standardise(table).unwrap(), array![[-1.0, 1.0], [-1.0, 1.0]]);
    assert!(matches!(standardiser.standardise(array![[0.0]]), Err(Error::Shape { .. })));
}

#[test]
fn folds_keep_units_together_and_share_out_each_stratum() {
    // Pairs of rows, of which one pair in ten is of the rare stratum.
    let (units, strata): (Vec<_>, Vec<_>) = (0..200).map(|row| (row % 100, usize::from(row % 10 == 0))).unzip();
    let folds = fseb_data::folds(&units, &strata, 5, Seed::new(0)).unwrap();
    assert_eq!(folds[..100], folds[100..]);
    for fold in 0..5 {
        let count = |stratum| (0..200).filter(|&row| folds[row] == fold && strata[row] == stratum).count();
        assert_eq!([count(0), count(1)], [36, 4]);
    }
    assert_ne!(folds, fseb_data::folds(&units, &strata, 5, Seed::new(1)).unwrap());
}
