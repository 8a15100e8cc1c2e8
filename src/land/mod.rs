//! The base branch: what may land on it, and moving it.

pub mod base;
pub mod pr_record;
pub mod review;
pub mod undo;
