//! Drives the built programs with real git, a private tmux server and scripted agents.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod github;
mod world;

mod agents;
mod alert_actions;
mod alert_popup;
mod alerts;
mod bad_input;
mod badge;
mod chaos;
mod chores;
mod claims;
mod clean;
mod control;
mod crashes;
mod dash;
mod demo;
mod digest;
mod forecast;
mod foreign;
mod health;
mod import;
mod in_tmux;
mod killed_git;
mod landing;
mod outlook;
mod package;
mod picker;
mod plugin;
mod pull_requests;
mod recovery;
mod reminders;
mod repositories;
mod review;
mod runbook;
mod shells;
mod storage;
mod supervised;
mod supervision;
mod task_files;
mod tasks;
mod trackers;
mod undo;
mod watches;
mod worker;
