//! What tests of several subjects share.

pub mod github;
pub mod landing;
pub mod pull_requests;
pub mod watches;
mod world;

pub use self::world::{Background, Client, INHIBITORS, Outcome, PATIENCE, World, bin_dir, is_alive};
