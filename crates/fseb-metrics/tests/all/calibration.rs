//! Temperatures, conformal sets and intervals, and thresholds.

use fseb_metrics::{ConformalIntervals, ConformalSets, Gaussians, HeldOutScores, Predictions, Promise};
use ndarray::{Array2, array};

/// Evenly spread over `[0, 1)`, and for different `step`s independent of each other.
fn spread(row: usize, step: f64) -> f64 {
    ((row + 1) as f64 * step.sqrt()).fract()
}

/// Logits that are calibrated for their labels, of which about one in twenty is class 1.
fn imbalanced(rows: std::ops::Range<usize>) -> (Array2<f64>, Vec<usize>) {
    let logit = |row| 6.0 * spread(row, 2.0) - 7.0;
    let labels = rows.clone().map(|row| usize::from(spread(row, 3.0) < 1.0 / (1.0 + (-logit(row)).exp())));
    (Array2::from_shape_fn((rows.len(), 2), |(row, class)| class as f64 * logit(rows.start + row)), labels.collect())
}

fn temperature(logits: &Array2<f64>, labels: &[usize]) -> f64 {
    Predictions::from_logits(logits.view()).unwrap().against(labels).unwrap().temperature()
}

fn conformal(predictions: &Predictions, labels: &[usize]) -> ConformalSets {
    ConformalSets::fit(&predictions.against(labels).unwrap()).unwrap()
}

#[test]
fn the_temperature_undoes_any_scale_of_the_logits() {
    let (logits, labels) = imbalanced(0..5000);
    for scale in [0.01, 1.0, 10_000.0] {
        let found = temperature(&(&logits * scale), &labels) / scale;
        assert!((found - 1.0).abs() < 0.03, "{scale}: {found}");
    }
}

#[test]
fn logits_that_are_right_four_times_in_five_get_that_confidence() {
    let labels: Vec<_> = (0..1000).map(|row| usize::from(row % 5 != 0)).collect();
    let logits = Array2::from_shape_fn((1000, 2), |(_, class)| [-4.0, 7.0][class]);
    let calibrated = Predictions::from_logits(logits.view()).unwrap().with_temperature(temperature(&logits, &labels));
    assert!((calibrated.unwrap().confidence()[0] - 0.8).abs() < 0.002);
}

#[test]
fn without_mistakes_the_confidence_follows_the_rule_of_succession() {
    let logits = Array2::from_shape_fn((98, 2), |(_, class)| [4.0, 0.0][class]);
    let found = temperature(&logits, &[0; 98]);
    assert!((found - 4.0 / 99_f64.ln()).abs() < 1e-4, "{found}");
    assert_eq!(temperature(&Array2::zeros((3, 2)), &[0, 1, 0]), 1.0);
}

#[test]
fn certain_probabilities_give_sets_of_one_class() {
    let certain = Predictions::from_probabilities(Array2::from_shape_fn((30, 3), |(_, c)| f64::from(c == 0)).view());
    let certain = certain.unwrap();
    for promise in [Promise::PerClass, Promise::Overall] {
        assert_eq!(conformal(&certain, &[0; 30]).sets(&certain, 0.9, promise).unwrap(), vec![[0]; 30]);
    }
}

#[test]
fn a_class_without_held_out_rows_keeps_its_index() {
    let labels: Vec<_> = (0..40).map(|row| row % 2 * 2).collect();
    let logits = Array2::from_shape_fn((40, 3), |(row, class)| 3.0 * f64::from(class == labels[row]));
    let sets = conformal(&Predictions::from_logits(logits.view()).unwrap(), &labels);
    let new = Predictions::from_logits(array![[0.0, 5.0, 0.0], [0.0, 0.0, 5.0]].view()).unwrap();
    assert_eq!(sets.sets(&new, 0.9, Promise::PerClass).unwrap(), [[1], [2]]);
    assert_eq!(
        sets.class_shortfalls(0.9).iter().map(|(class, short)| (*class, short.rows)).collect::<Vec<_>>(),
        [(1, 0)]
    );
}

#[test]
fn ten_rows_cannot_promise_95_percent_and_say_that_19_can() {
    let (logits, labels) = imbalanced(0..10);
    let predictions = Predictions::from_logits(logits.view()).unwrap();
    let sets = conformal(&predictions, &labels);
    assert!(sets.sets(&predictions, 0.95, Promise::PerClass).unwrap().iter().all(|set| set.len() == 2));
    assert!(sets.shortfall(0.95).unwrap().to_string().contains("needs 19"));
    assert_eq!(sets.shortfall(0.9), None);
    assert_eq!(HeldOutScores::new(vec![1.0; 19]).unwrap().threshold(0.95), Ok(1.0));

    let gaussians = Gaussians::new(Array2::<f64>::zeros((10, 1)).view(), Array2::ones((10, 1)).view()).unwrap();
    let intervals = ConformalIntervals::fit(&gaussians.against(Array2::<f64>::ones((10, 1)).view()).unwrap()).unwrap();
    let [lower, upper] = intervals.intervals(&gaussians, 0.95).unwrap();
    assert_eq!((lower[[0, 0]], upper[[0, 0]]), (f64::NEG_INFINITY, f64::INFINITY));
    assert_eq!(intervals.shortfall(0.95).unwrap().needed, 19);
}

#[test]
fn only_sets_per_class_cover_a_rare_class() {
    let [(held_out, held_labels), (new, labels)] = [0..5000, 5000..15_000].map(imbalanced);
    let sets = conformal(&Predictions::from_logits(held_out.view()).unwrap(), &held_labels);
    let coverage = |promise, class| {
        let found = sets.sets(&Predictions::from_logits(new.view()).unwrap(), 0.9, promise).unwrap();
        let rows: Vec<_> = found.iter().zip(&labels).filter(|row| *row.1 == class).collect();
        rows.iter().filter(|row| row.0.contains(&class)).count() as f64 / rows.len() as f64
    };
    assert!(coverage(Promise::Overall, 1) < 0.1);
    for class in [0, 1] {
        assert!((coverage(Promise::PerClass, class) - 0.9).abs() < 0.03);
    }
}

#[test]
fn intervals_follow_errors_that_are_not_gaussian() {
    // Uniform within two predicted standard deviations, so 80% lie within 1.6 of them.
    let std = Array2::from_shape_fn((2000, 1), |(row, _)| 1.0 + spread(row, 2.0));
    let targets = Array2::from_shape_fn((2000, 1), |(row, _)| 4.0 * spread(row, 3.0) - 2.0) * &std;
    let gaussians = Gaussians::new(Array2::zeros((2000, 1)).view(), std.pow2().view()).unwrap();
    let intervals = ConformalIntervals::fit(&gaussians.against(targets.view()).unwrap()).unwrap();
    let [_, upper] = intervals.intervals(&gaussians, 0.8).unwrap();
    assert!((upper / std).iter().all(|factor| (factor - 1.6).abs() < 0.01));
}

#[test]
fn a_score_that_is_rounded_up_still_ties() {
    for tie in [0.3_f64, -0.3] {
        let scores =
            HeldOutScores::new([vec![-1.0], vec![tie - 1e-5], vec![tie; 49], vec![tie + 1e-6; 48], vec![1.0]].concat())
                .unwrap();
        assert_eq!(scores.rarity(tie + 2e-6), scores.rarity(tie));
        assert!(scores.rarity(tie + 1e-3) > scores.rarity(tie) + 1.0);
    }
}

#[test]
fn rarity_counts_powers_of_ten_and_never_falls() {
    let scores = HeldOutScores::new((1..=1000).rev().map(f64::from).collect()).unwrap();
    for (score, expected) in [(-5.0, 0.0), (901.0, 1.0), (991.0, 2.0), (1000.0, 3.0)] {
        assert!((scores.rarity(score) - expected).abs() < 1e-12);
    }
    let rarities: Vec<_> = (3..5000).map(|half| scores.rarity(f64::from(half) / 2.0)).collect();
    assert!(rarities.is_sorted_by(|a, b| a < b));
    assert!(scores.threshold(1.0).is_err() && HeldOutScores::new(vec![f64::NAN]).is_err());
}
