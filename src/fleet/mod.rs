//! The truth about the whole repository, for people and scripts. Nothing here changes anything.

pub mod status;
pub mod tasks;
pub mod why;
