//! The full-screen programs, and the widgets that they share.

mod action;
pub mod alerts;
pub mod dash;
pub mod editor;
pub mod jump;
mod pager;
pub mod picker;
mod prompt;
pub mod review;
mod running_action;
pub mod screen;
#[cfg(test)]
mod tests;
pub mod theme;

/// The state of a prompt after a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptResult {
    Pending,
    Accepted,
    Cancelled,
}
