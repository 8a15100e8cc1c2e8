//! The truth about the whole repository, for people and scripts. Nothing here changes anything.

pub mod doctor;
pub mod menu;
pub mod status;
pub mod tasks;
pub mod tend;
mod trial;
pub mod why;
