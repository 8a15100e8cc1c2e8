//! The truth about the whole repository, for people and scripts. Nothing here changes anything.

pub mod digest;
pub mod doctor;
pub mod forecast;
pub mod graph;
pub mod keys;
pub mod menu;
mod outside;
pub mod plan;
pub mod size;
pub mod status;
pub mod tasks;
pub mod tend;
mod trial;
mod watches;
pub mod why;
