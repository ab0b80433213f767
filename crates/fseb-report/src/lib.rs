#![doc = include_str!("../README.md")]

mod colour;
mod comparison;
mod draw;
mod error;
mod figure;
mod model;
mod monitoring;
mod page;

pub use figure::{Axis, Figure, Panel};
pub use page::{Report, Table};

pub use comparison::comparison_page;
pub use error::Error;
pub use model::corruptions::Reaction;
pub use model::curves::LearningCurve;
pub use model::examples::{ExampleView, Thumbnail};
pub use model::figures::interval_coverages;
pub use model::page::ModelReport;
pub use monitoring::monitoring_page;
