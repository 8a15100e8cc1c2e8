//! Runs, and all else that is stored under `<git common dir>/crank/`. docs/state.md gives the format.

pub mod agent_event;
pub mod enums;
mod id;
pub mod liveness;
mod record;
mod usage;

pub use self::{
    enums::{Bucket, Disposition, Gate, Lane, Liveness, ReportedState, Verb},
    id::RunId,
    record::{
        Answer, Attempt, AwaitingUser, Ending, Landed, Lease, Outcome, Owner, Parked, Repair, Report, Run,
        StartReason, Step, WatchEvent, WorkerKind, WorktreeState,
    },
    usage::TokenUsage,
};
