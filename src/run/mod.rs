//! Runs, and all else that is stored under `<git common dir>/crank/`. docs/state.md gives the format.

pub mod events;
pub mod hook;
pub mod inbox;
pub mod judge;
pub mod ledger;
pub mod polls;
mod record;
pub mod signals;
mod state;
mod store;
mod tokens;
pub mod words;
pub mod workers;

pub use self::{
    record::{
        Answer, Attempt, Brief, Chore, Ending, Hold, Landed, Outcome, Owner, Role, Run, Stage, Step, Waiting,
        WatchEvent, Workspace,
    },
    state::{LockName, Origin, State},
    store::{Damaged, RunId, Unfinished},
    tokens::Tokens,
    words::{Bucket, Disposition, Gate, Lane, Liveness, RunState, Verb},
};
