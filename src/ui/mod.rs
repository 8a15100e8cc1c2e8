//! Full-screen programs, and the parts that they share.

pub mod action;
pub mod alerts;
pub mod confirm;
pub mod dash;
pub mod editor;
pub mod jump;
pub mod pager;
pub mod picker;
pub mod running_action;
pub mod screen;
pub mod theme;

/// What a prompt makes of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    Pending,
    Accepted,
    Cancelled,
}
