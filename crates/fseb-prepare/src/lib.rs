#![doc = include_str!("../README.md")]

mod baseline;
mod inherited_splits;
mod labels;
mod log;
mod row_groups;
mod splits;
mod table;
mod tags;

pub use baseline::baseline_scores;
pub use inherited_splits::{OldExamples, seen_examples};
pub use labels::{Labels, MAX_CLASSES, warn_of_rare_classes};
pub use log::{Event, Log, Observer, name_of};
pub use row_groups::{RowGroups, count_groups};
pub use splits::{FOLDS, MIN_EXAMPLES, Split, SplitPlan, deciles};
pub use table::columns::{InputColumn, TableColumns, TargetColumn};
pub use table::dependence::Dependence;
pub use table::given::GivenPredictions;
pub use table::origins::{RollingOrigin, Subjects, past_rows, rolling_origins};
pub use table::prepared::LabelledTable;
pub use table::probe::dates::Time;
pub use table::probe::keys::Key;
pub use table::settings::{ColumnSettings, Declaration, SplitKind, TaskKind};
pub use table::warnings::{warn_of_joint_leak, warn_of_leaks};
pub use tags::{TagLabels, strata_of_tags, suggest_tags};
