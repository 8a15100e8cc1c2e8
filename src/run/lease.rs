//! A run's worktree, as `run.json` and the ledger store it. Add keys with defaults; never rename or reuse one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A run's exclusive use of a worktree and its branch. It outlives the worker, and passes to a retry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub path: PathBuf,
    pub branch: String,
    pub base: String,
    #[serde(rename = "stage")]
    pub state: WorktreeState,
    /// Whatever differs from the branch's tip was written by crank or a check, and is not the task's work.
    #[serde(default)]
    pub scratch: bool,
    /// It comes from an earlier run, and has yet to be brought up to the base.
    #[serde(default)]
    pub inherited: bool,
    /// The latest commit of the base that crank has given the branch.
    pub fork: Option<String>,
    /// The predicted base that a repair is to merge. It takes the place of `fork` as soon as the branch has it.
    pub next_fork: Option<String>,
    /// The tree that `setup` left. Only the first release stored it, whose `setup` wrote among the work.
    #[serde(rename = "set_up")]
    pub setup_tree: Option<String>,
    /// It goes to the pool once its work has landed.
    #[serde(default)]
    pub reusable: bool,
    /// Its kept paths come from an earlier task, so a failure in it may not be this one's fault.
    #[serde(default)]
    pub warm: bool,
    #[serde(default)]
    pub description: Description,
    /// The boot of the machine in which it was last used.
    pub boot: Option<String>,
    /// Set until an agent has been told of it.
    pub damage: Option<Damage>,
    /// The task's `accept`, and whether it has passed on the base.
    pub accept_on_base: Option<(String, bool)>,
    /// While a reviewer has the worktree: the commit to which the branch goes back.
    pub reviewed_tip: Option<String>,
}

/// What has been said about the work on a branch, from which its commit message is made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    /// From `crank land`.
    pub by_person: Option<String>,
    /// From the latest `crank done` that gave one.
    pub by_agent: Option<String>,
    /// The note of each `crank done`, oldest first.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeState {
    /// Whatever is at the path is an unfinished checkout.
    Planned,
    /// It is taken from the pool, and has yet to be switched to its branch.
    Reused,
    Created,
    /// `copy` and `setup` are done.
    Ready,
    /// How the first release stored a lease that is ready and inherited.
    Adopted,
    /// To be saved, removed and created again.
    Discard,
    /// All of it is saved, and its removal has begun.
    Saved,
}

/// Why some of the uncommitted work in a worktree may be lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Damage {
    Vanished,
    Restarted,
}

impl Damage {
    pub fn describe(self) -> &'static str {
        match self {
            Damage::Vanished => "the worktree vanished and was made again, so what was uncommitted is lost",
            Damage::Restarted => "the machine restarted, so what was uncommitted may be empty or cut short",
        }
    }
}
