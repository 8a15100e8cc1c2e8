//! The one stream between home and a runner: its frames, its messages, and home's end of it.

mod bootstrap;
pub mod channel;
mod connection;
mod intake;
mod job;
pub mod protocol;

pub use self::{
    connection::{Connection, Loss},
    intake::{Intake, store_snapshot},
    job::RemoteProcesses,
};
