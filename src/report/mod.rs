//! Read-only reports on tasks and runs, for people and scripts.

pub mod change;
pub mod digest;
pub mod dry_run;
pub mod evidence;
pub mod forecast;
pub mod gaps;
pub mod graph;
pub mod plan;
mod schedule;
pub mod status;
pub mod tasks;
pub mod team;
pub mod tend;
pub mod throughput;
pub mod usage;
pub mod why;
