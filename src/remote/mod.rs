//! The git remote that teammates share: fetching its base and its claims, and pushing to them.
//!
//! A push's reply may be lost, so its exit code decides nothing. A fetch afterwards shows what has happened.

mod claims;
mod fetch;
pub mod landing;
mod link;
mod tickets;

pub use self::link::{Remote, Unavailable};
