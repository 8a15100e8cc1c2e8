//! The queue: which tasks are ready, in what order, and who has them.

mod board;
mod claim;
mod closing;
pub mod continuation;
pub mod control;
mod foreign;
mod held;
mod known;
pub mod nudge;
pub mod panes;
mod phase;
mod project;
pub mod recover;
mod renamed;
pub mod shell;
pub mod staffing;
mod tenure;
pub mod touches;
mod work;

pub use self::{
    board::{Board, Candidate},
    claim::{Claimant, LockedBoard},
    closing::closed_text,
    foreign::Foreign,
    held::Held,
    phase::Phase,
    project::Project,
    tenure::{OpenRun, Runs, Tenure},
    work::{Host, Interrupt, Work},
};
