//! Drives the built programs with real git, a private tmux server and scripted agents.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod agents;
mod alerts;
mod findings;
mod landing;
mod layers;
mod merge_queue;
mod packaging;
mod plans;
mod plugin;
mod promises;
mod pull_requests;
mod recovery;
mod reports;
mod runbook;
#[cfg(target_os = "linux")]
mod runners;
mod tasks;
mod teams;
mod trackers;
mod trust;
mod ui;
mod watches;
mod workers;
mod worktrees;
