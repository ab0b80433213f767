//! The shape of the workspace: its layers, its modules and what each build takes.

mod builds;
mod layering;
mod modules;
mod workspace;
