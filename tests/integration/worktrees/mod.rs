//! Where a run works: its environment, its setup and services, and the worktrees that pass from task to task.

mod environment;
mod git_settings;
mod odd_checkouts;
mod pool;
mod python;
mod rehearsal;
mod sandbox;
mod services;
mod setup;
mod shell;
