//! The dashboard and the picker, on a real terminal.

mod dash;
mod picker;
