//! Wraps git, tmux, GitHub, processes, locks, files and the clock. No other code touches them.

pub mod clock;
pub mod console;
pub mod crash;
pub mod encoding;
pub mod env;
pub mod files;
pub mod git;
pub mod github;
pub mod glob;
pub mod json_lines;
pub mod lock;
pub mod logging;
pub mod path_map;
pub mod pattern;
pub mod process;
pub mod stat;
pub mod terminal;
pub mod text;
pub mod tmux;
pub mod waker;
