//! Training on a table. [`data`], [`trained`] and [`report`] hold what the pipeline calls.

pub(crate) mod around;
pub(crate) mod compact;
pub(crate) mod contexts;
pub(crate) mod data;
pub(crate) mod disturbance;
mod forecasts;
pub(crate) mod importance;
pub(crate) mod linear;
pub(crate) mod networks;
mod new_keys;
mod predictor;
mod rare_rows;
pub(crate) mod report;
mod rows;
pub(crate) mod settings;
mod successors;
pub(crate) mod text;
mod text_columns;
pub(crate) mod text_language;
mod text_networks;
mod text_tuning;
pub(crate) mod trained;
