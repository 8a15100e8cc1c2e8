//! A run's checkout: leasing it, setting it up, committing in it, and saving what is in it.

pub mod base_commits;
pub mod byproducts;
pub mod commit;
pub mod copy;
mod damage;
pub mod diff;
pub mod fast_forward;
pub mod fork_point;
pub mod git_settings;
pub mod hooks;
pub mod isolation;
pub mod journal;
pub mod kept;
pub mod landed;
pub mod lease;
pub mod message;
pub mod pool;
mod prepare;
pub mod remove;
pub mod rescue;
pub mod setup;
mod sparse;
pub mod submodules;
pub mod tool_output;
pub mod trial;
pub mod unseen;
