//! The messages between home and a runner. Any change to them needs a new [`VERSION`].

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::{Permissions, Sandbox};
use crate::run::{Run, RunId};
use crate::store::inbox::{Message, Receipt};
use crate::sys::process::{CpuTime, tree};
use crate::sys::{env, terminal::Size, text::Fingerprint};
use crate::words;

pub const VERSION: u32 = 1;
/// The far end's first line, which the version follows. What a login prints before it is skipped.
pub const GREETING: &str = "crank-runner protocol";
/// How long after the end of its lease a job is surely gone.
pub const STOP_TIME: Duration = tree::TERM_TIMEOUT.saturating_add(Duration::from_secs(1));

#[derive(Serialize, Deserialize)]
pub enum ToRunner {
    /// The first message. It is answered with `Opened`.
    Open(Box<Open>),
    /// Comes with a pack. It is answered with `Done`, as are the next two.
    Sync(Sync),
    /// Comes with the file.
    Copy {
        path: String,
        mode: u32,
    },
    /// Removes all that git does not track, the kept paths too.
    Clear,
    /// It is answered with `Prepared`.
    Prepare(Box<AgentRequest>),
    /// It is answered with `Ended`, in the end.
    Start(Box<Start>),
    Resize(Size),
    Receipt(Receipt),
    Stop,
    /// Home has all the work that the runner had.
    Saved,
    Close,
}

#[derive(Serialize, Deserialize)]
pub enum FromRunner {
    /// Comes with a pack, if there is `unsent` work.
    Opened(Opened),
    Done,
    Prepared(Prepared),
    /// Comes with a pack.
    Snapshot(Snapshot),
    /// A line of the attempt's inbox. A hook names its transcript by a number.
    Inbox(Message),
    /// Comes with more of the transcript of this number.
    Transcript(u8),
    Busy(CpuTime),
    /// All of the job's processes are gone, and all its work has been sent. The status is as `wait` gives it.
    Ended {
        status: Option<i32>,
        left_running: Vec<String>,
    },
    /// What was asked for has failed. No job runs.
    Failed(String),
    /// The last message. No job runs.
    Closing {
        why: String,
        teardown_failure: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Open {
    pub project_name: String,
    pub project_key: String,
    pub task_id: String,
    pub lease: Duration,
    pub object_format: String,
    /// The name and address for an agent's own commits.
    pub identity: [String; 2],
    /// What git ignores at home, beside what the repository says.
    pub ignored: String,
    pub keep: Vec<String>,
    pub sandbox: Sandbox,
    pub teardown: Option<String>,
    pub teardown_limit: Duration,
    /// The run's own variables, such as `CRANK_PORT`.
    pub variables: env::Changes,
}

#[derive(Serialize, Deserialize)]
pub struct Opened {
    /// Commits that the runner has already.
    pub known: Vec<String>,
    /// The worktree holds the kept paths of an earlier task.
    pub is_warm: bool,
    /// The inputs of the last `setup` that has passed there.
    pub set_up: Option<Fingerprint>,
    pub unsent: Option<Unsent>,
    /// For the run's log.
    pub remark: Option<String>,
}

words! {
    /// Work that is not in the state of a worktree. Home saves it under this name.
    Leftover, "leftover" {
        Unseen = "unseen",
        Stash = "stash",
        Abandoned = "abandoned",
        Unfinished = "unfinished",
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub state: String,
    pub leftovers: Vec<(Leftover, String)>,
}

impl Snapshot {
    pub fn commits(&self) -> Vec<String> {
        self.leftovers.iter().map(|(_, commit)| commit).chain([&self.state]).cloned().collect()
    }
}

/// The work of an attempt whose link was lost.
#[derive(Serialize, Deserialize)]
pub struct Unsent {
    pub attempt: AttemptRecord,
    pub snapshot: Snapshot,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AttemptRecord {
    pub run: RunId,
    pub number: usize,
    /// The state in which it began, and each that was sent home.
    pub states: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Sync {
    pub state: String,
    /// `None` for a detached HEAD.
    pub branch: Option<String>,
    pub base: String,
    pub base_tip: String,
    /// The full name and the id of each tag on the base, in a connection's first sync. Builds read their version from them.
    pub tags: Vec<(String, String)>,
    /// The commits whose parents home lacks.
    pub shallow: String,
}

#[derive(Serialize, Deserialize)]
pub enum Session {
    Start,
    Resume(String),
    Fork(String),
}

/// The runner writes the agent's command line itself, since that is full of its own paths.
#[derive(Serialize, Deserialize)]
pub struct AgentRequest {
    pub name: String,
    pub command: Vec<String>,
    pub resume: Vec<String>,
    pub model: Option<String>,
    pub permissions: Permissions,
    pub is_attended: bool,
    pub check: Option<String>,
    pub session: Session,
    /// The number of the attempt.
    pub number: usize,
    pub prompt: String,
}

#[derive(Serialize, Deserialize)]
pub struct Prepared {
    pub conversation: Option<String>,
    pub is_full_screen: bool,
    pub has_hooks: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub purpose: Purpose,
    pub task_file: String,
    pub variables: env::Changes,
    /// `None` where it gets no terminal.
    pub size: Option<Size>,
}

#[derive(Serialize, Deserialize)]
pub enum Purpose {
    Setup { script: String, inputs: Fingerprint },
    Services { script: String },
    Check { script: String },
    Attempt(Box<Attempt>),
}

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    /// The task's own command, or `None` for the agent that was last prepared.
    pub script: Option<String>,
    pub id: RunId,
    /// Reports check their token against this, as they do at home.
    pub run: Run,
    /// `false` for a reviewer, whose edits are thrown away.
    pub is_work: bool,
}
