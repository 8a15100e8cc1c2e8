//! A run as data: its record, its transitions and its status. Nothing here reads or writes a file.

pub mod agent_event;
mod enums;
mod evidence;
mod id;
pub mod liveness;
mod record;
mod review_reason;
mod status;
pub mod trailers;
mod transitions;
mod usage;

pub use self::{
    enums::{Bucket, Damage, Disposition, Gate, Lane, Liveness, ReportedState, Role, Verb},
    evidence::{Evidence, Finding, Proof, ProofResult, Review, Unseen, Verdict},
    id::RunId,
    record::{
        Answer, Attempt, AwaitingUser, Description, Ending, Landed, Lease, Outcome, Owner, Parked, Repair,
        Report, Run, StartReason, Step, WatchEvent, WorkerKind, WorktreeState,
    },
    review_reason::ReviewReason,
    status::RunStatus,
    transitions::{AlertAction, Next, Release, Transition, Wait},
    usage::TokenUsage,
};
