//! The full-screen programs, and the widgets that they share.

mod action;
pub mod alerts;
pub mod dash;
pub mod editor;
pub mod jump;
mod pager;
pub mod picker;
mod prompt;
mod running_action;
pub mod screen;
pub mod theme;

/// The state of a prompt after a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptResult {
    Pending,
    Accepted,
    Cancelled,
}
