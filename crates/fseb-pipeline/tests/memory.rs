//! Predicting keeps nothing. This is alone in its file, since it counts the allocations of the whole process.

use std::alloc::System;

use fseb_decide::Policy;
use fseb_pipeline::{Config, Training};
use fseb_table::{Frame, Series};
use ndarray::{Array2, array};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn ten_thousand_predictions_by_a_model_fresh_from_training_leave_no_graph_behind() {
    let inputs = Array2::from_shape_fn((20, 1), |(row, _)| row as f32);
    let labels = Series::categories("target", ["no", "yes"].map(Some).repeat(10));
    let mut config = Config::default();
    config.epochs = Some(2);
    config.model = Some("linear".into());
    let frame = Frame::from_array(inputs.view()).with_column(labels).unwrap();
    let model = Training::new(config).frame(&frame, "target").unwrap();

    let row = Frame::from_array(array![[3.0]].view());
    let predict = |times| (0..times).for_each(|_| drop(model.predict_frame(&row, &Policy::default()).unwrap()));
    predict(100);
    let region = Region::new(ALLOCATOR);
    predict(10_000);
    let change = region.change();
    assert!(change.allocations > 10_000 && change.bytes_allocated < change.bytes_deallocated + 50_000, "{change:?}");
}
