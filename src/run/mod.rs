//! A run as data: its record, its transitions and its status. Nothing here reads or writes a file.

pub mod agent_event;
mod deferred;
mod enums;
mod evidence;
mod id;
mod lease;
pub mod liveness;
mod next;
mod record;
mod review_reason;
mod status;
pub mod trailers;
mod transitions;
mod usage;

pub use self::{
    deferred::{Awaited, CheckFailure, RunnerWait},
    enums::{Bucket, Disposition, Gate, Lane, Liveness, ReportedState, Role, Verb},
    evidence::{Evidence, Finding, Proof, ProofResult, Review, Times, Unseen, Verdict},
    id::RunId,
    lease::{Damage, Description, Lease, WorktreeState},
    next::{AlertAction, Next, Release, Transition, Wait},
    record::{
        Answer, Attempt, AwaitingUser, Ending, Landed, Outcome, Owner, Parked, Repair, Report, Run,
        StartReason, Step, WatchEvent, WorkerKind,
    },
    review_reason::ReviewReason,
    status::RunStatus,
    usage::TokenUsage,
};
