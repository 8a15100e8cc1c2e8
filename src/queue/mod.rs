//! The queue: which tasks are ready, in what order, and who has them.

pub mod announce;
mod board;
pub mod budget;
mod claim;
pub mod close_task;
pub mod continuation;
pub mod control;
pub mod dependency_cycles;
pub mod drafts;
pub mod dropped;
mod incoming;
mod locked_run;
mod merging;
pub mod nudge;
pub mod open_shell;
mod ownership;
pub mod pause;
mod phase;
pub mod plan_check;
pub mod recover;
mod red_base;
mod renamed;
pub mod shell_claim;
pub mod stalls;
mod state;
pub mod task_copy;
mod team_view;
mod teammates;
pub mod teardown;
pub mod touches;

pub use self::{
    board::{Board, Candidate, Setback},
    claim::{Claimant, LockedBoard},
    incoming::RemoteFile,
    locked_run::LockedRun,
    merging::{Merging, Place},
    ownership::{OpenRun, Ownership, Runs},
    phase::Phase,
    red_base::RedBase,
    state::{observe, wrong_state},
    team_view::TeamView,
};
