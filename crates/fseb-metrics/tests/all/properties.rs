//! What holds for any predictions.

use fseb_metrics::{Binning, Detection, Predictions, Selective, Summary};
use ndarray::{Array2, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Few distinct values, so that ties are common.
fn scores() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-6..6).prop_map(f64::from), 1..40)
}

fn logits_and_labels() -> impl Strategy<Value = (Array2<f64>, Vec<usize>)> {
    (1..60_usize, 2..5_usize).prop_flat_map(|(rows, classes)| {
        let logits = prop::collection::vec((-3..4).prop_map(f64::from), rows * classes)
            .prop_map(move |values| Array2::from_shape_vec((rows, classes), values).unwrap());
        (logits, prop::collection::vec(0..classes, rows))
    })
}

fn figures(logits: &Array2<f64>, labels: &[usize]) -> [f64; 7] {
    let Summary { accuracy, ece, adaptive_ece, selective_auc, selective_auc_paper, brier, nll, .. } =
        Predictions::from_logits(logits.view()).unwrap().against(labels).unwrap().summary();
    [accuracy, ece, adaptive_ece, selective_auc, selective_auc_paper, brier / 2.0, (-nll).exp()]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn scores_stay_in_range((logits, labels) in logits_and_labels()) {
        prop_assert!(figures(&logits, &labels).iter().all(|figure| (0.0..=1.0).contains(figure)));
    }

    #[test]
    fn neither_row_order_nor_a_shift_of_the_logits_matters((logits, labels) in logits_and_labels()) {
        let reversed: Vec<_> = labels.iter().rev().copied().collect();
        let moved = figures(&(&logits.slice(s![..;-1, ..]) + 100.0), &reversed);
        prop_assert!(figures(&logits, &labels).iter().zip(moved).all(|(a, b)| (a - b).abs() < 1e-9));
    }

    #[test]
    fn more_bins_never_show_less_error_than_one((logits, labels) in logits_and_labels(), count in 2..20_usize) {
        let predictions = Predictions::from_logits(logits.view())?;
        let evaluation = predictions.against(&labels)?;
        let gap = (predictions.confidence().iter().sum::<f64>() / labels.len() as f64 - evaluation.accuracy()).abs();
        for binning in [Binning::EqualWidth, Binning::EqualMass] {
            prop_assert!((evaluation.ece(binning, 1)? - gap).abs() < 1e-9);
            prop_assert!(evaluation.ece(binning, count)? > gap - 1e-9);
        }
    }

    #[test]
    fn auroc_counts_pairs(inside in scores(), outside in scores()) {
        let won = |o: &f64| inside.iter().map(|i| f64::from(o > i) + f64::from(o == i) / 2.0).sum::<f64>();
        let expected = outside.iter().map(won).sum::<f64>() / (inside.len() * outside.len()) as f64;
        prop_assert!((Detection::new(&inside, &outside)?.auroc() - expected).abs() < 1e-12);
    }

    #[test]
    fn detection_depends_on_order_alone(inside in scores(), outside in scores()) {
        let stretched = |scores: &[f64]| scores.iter().map(|score| score.exp() * 1e3).collect::<Vec<_>>();
        prop_assert_eq!(Detection::new(&inside, &outside)?, Detection::new(&stretched(&inside), &stretched(&outside))?);
    }

    #[test]
    fn no_ranking_beats_putting_the_mistakes_last(uncertainty in scores(), wrong_every in 2..5_usize) {
        let correct: Vec<_> = (0..uncertainty.len()).map(|row| row % wrong_every != 0).collect();
        let ideal: Vec<_> = correct.iter().map(|&right| f64::from(!right)).collect();
        prop_assert!(Selective::new(&uncertainty, &correct)?.auc() <= Selective::new(&ideal, &correct)?.auc() + 1e-12);
    }
}
