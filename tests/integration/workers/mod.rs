//! Workers and claims, and how a person steers them.

mod agent_failures;
mod bad_input;
mod branch_trust;
mod claims;
mod control;
mod in_tmux;
mod local_config;
mod logging;
mod long_runs;
mod shells;
mod supervised;
mod unsupervised;
