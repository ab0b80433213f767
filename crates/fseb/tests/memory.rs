//! Predicting keeps nothing. This is alone in its file, since it counts the allocations of the whole process.
#![cfg(all(feature = "cpu", feature = "train"))]

use std::alloc::System;

use fseb::{Config, Policy, Targets, Training};
use ndarray::{Array2, array};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn ten_thousand_predictions_by_a_model_fresh_from_training_leave_no_graph_behind() {
    let (inputs, mut config) = (Array2::from_shape_fn((20, 1), |(row, _)| row as f32), Config::default());
    (config.epochs, config.model) = (Some(2), Some("linear".into()));
    let model = Training::new(config).arrays(inputs.view(), Targets::Classes(&[0, 1].repeat(10))).unwrap();
    let predict =
        |times| (0..times).for_each(|_| drop(model.predict_array(array![[3.0]].view(), &Policy::default()).unwrap()));
    predict(100);
    let region = Region::new(ALLOCATOR);
    predict(10_000);
    let change = region.change();
    assert!(change.allocations > 10_000 && change.bytes_allocated < change.bytes_deallocated + 50_000, "{change:?}");
}
