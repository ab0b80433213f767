//! The intervals of a comparison of two models.

use fseb_decide::{Compared, Example, Graded, Policy};

use crate::simulation::{Sample, Simulation, means_over_seeds, three_classes};

/// How often the interval misses the true difference, which is 0, when each example comes in this many copies.
fn false_verdicts(copies: usize) -> f64 {
    let task = three_classes();
    let (decider, _) = Simulation::new(0).classifier(300, 1.5).calibrate(&task);
    let graded = |sample: Sample| {
        let sample = sample.select(&Vec::from_iter((0..150 * copies).map(|row| row / copies)));
        let rows = sample.predicted_by(&decider, &Policy::default()).into_iter().zip(sample.truths).enumerate();
        let grade = |(row, (prediction, truth)): (usize, (_, f64))| Graded {
            example: Example::Row(row),
            class: None,
            truth: truth.into(),
            group: (row / copies) as u64,
            prediction,
        };
        Vec::from_iter(rows.map(grade))
    };
    let [missed] = means_over_seeds(|simulation| {
        let [old, new] = [(); 2].map(|()| graded(simulation.classifier(150, 1.5)));
        let found = Compared::new([&decider, &decider], [&old, &new]).unwrap();
        let accuracy = found.differences[0];
        assert!((accuracy.difference * (150 * copies) as f64 - found.mended as f64 + found.broken as f64).abs() < 1e-9);
        [f64::from(accuracy.lower > 0.0 || accuracy.upper < 0.0)]
    });
    missed
}

#[test]
fn two_equally_good_models_differ_in_one_comparison_of_twenty_also_with_repeated_rows() {
    for copies in [1, 8] {
        let missed = false_verdicts(copies);
        assert!((0.01..0.085).contains(&missed), "{copies} copies: {missed}");
    }
}
