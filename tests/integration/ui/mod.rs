//! The dashboard, the picker and the review screen, on a real terminal.

mod dash;
mod picker;
mod review;
