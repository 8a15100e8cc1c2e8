//! The commands that only look.

mod digest;
mod forecast;
mod health;
mod outlook;
