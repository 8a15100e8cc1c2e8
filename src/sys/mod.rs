//! The only code that touches git, tmux, processes, locks, files and the clock.

pub mod client;
pub mod clock;
pub mod console;
pub mod crash;
pub mod dir;
pub mod encoding;
pub mod env;
pub mod files;
pub mod gh;
pub mod git;
pub mod glob;
mod handover;
pub mod launch;
pub mod lock;
pub mod process;
pub mod repo;
pub mod text;
pub mod tmux;
pub mod waker;
