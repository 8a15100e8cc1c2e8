//! The code behind crank's five binaries. It is internal: no item here is a stable interface.
//!
//! A module uses only those in the groups below its own.
#![doc(hidden)]

pub mod cli;

pub mod ui;

pub mod runbook;
pub mod worker;

pub mod tick;

pub mod fleet;

pub mod land;
pub mod tracker;
pub mod watch;

pub mod agent;
pub mod alert;
pub mod queue;

pub mod config;
pub mod run;
pub mod task;

pub mod sys;

pub mod error;
pub mod words;
