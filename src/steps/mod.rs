//! The steps of a run that need no agent, and the driver that takes them.
//!
//! Every step is idempotent, so after an error or a crash it is simply taken again from its start.

pub mod base_retry;
mod blame;
mod check;
mod close;
mod driver;
mod land;
mod plan;
mod propose;
pub mod repair;
pub mod reviewer;
pub mod scratch_run;
mod wait;

pub use self::driver::{adopt, approve, can_be_approved, drive, drive_without_agent, resume};
