//! The base branch: what may land on it, and moving it. A landing is build, verify in the merge queue, and publish.

pub mod accept;
pub mod base;
pub mod base_check;
pub mod candidate;
pub mod examine;
pub mod lock;
pub mod mode;
pub mod pr_record;
pub mod predicted;
pub mod publish;
pub mod queued;
pub mod review;
pub mod shared_base;
pub mod slot;
pub mod task_file;
pub mod undo;
mod undo_intent;
pub mod verify;
