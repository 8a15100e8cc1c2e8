//! The code behind crank's five binaries. It is internal: no item here is a stable interface.
//!
//! docs/architecture.md lists the layers, and a test keeps them one-way.
#![doc(hidden)]

pub mod agent;
pub mod alert;
pub mod clean;
pub mod cli;
pub mod config;
pub mod dispatch;
pub mod doctor;
pub mod error;
pub mod far_end;
pub mod findings;
pub mod land;
pub mod link;
pub mod merge_queue;
pub mod pr;
pub mod project;
pub mod queue;
pub mod remote;
pub mod report;
pub mod run;
pub mod runbook;
pub mod runner;
pub mod steps;
pub mod store;
pub mod sys;
pub mod task;
pub mod team;
pub mod tick;
pub mod tracker;
pub mod ui;
pub mod watch;
pub mod words;
pub mod worker;
pub mod worktree;
