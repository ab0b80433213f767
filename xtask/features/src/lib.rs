//! This crate has no code. Cargo builds Burn again whenever a crate beneath it has other features, and a build of one
//! package has fewer than a build of the workspace. The experiments and the Python module depend on this crate, so that
//! they share one build of Burn with the tests.
