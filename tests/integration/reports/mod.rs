//! The commands that only look.

mod digest;
mod forecast;
mod futile_runs;
mod health;
mod outlook;
mod states;
