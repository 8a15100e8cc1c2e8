//! A run's checkout: leasing it, committing in it, and saving what is in it.

pub mod commit;
pub mod copy;
pub mod diff;
pub mod fast_forward;
pub mod fork_point;
pub mod journal;
pub mod lease;
mod prepare;
pub mod remove;
pub mod rescue;
pub mod submodules;
