//! `run.json`: all that is known about one run. A step is recorded here before it is taken.
//!
//! These files outlive releases. Add keys with defaults; never rename or reuse one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::deferred::DeferredCheck;
use super::{
    Awaited, Bucket, CheckFailure, Evidence, Finding, Gate, Lane, Lease, Review, ReviewReason, Role, RunId,
    Times, TokenUsage, Verb,
};
use crate::sys::{clock::Time, process::ProcessId, text::Fingerprint, tmux::Pane};
use crate::task::{Folder, Task};
use crate::words::Supervision;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// These three come from the name and place of the run's directory.
    #[serde(skip)]
    pub id: RunId,
    #[serde(skip)]
    pub lane: Lane,
    #[serde(skip)]
    pub bucket: Bucket,

    pub task_id: String,
    pub title: String,
    pub mode: Supervision,
    pub created: Time,
    #[serde(default)]
    pub touches: Vec<String>,
    /// The versions of the task file that this run has worked from.
    #[serde(default, rename = "texts")]
    pub task_hashes: Vec<Fingerprint>,
    /// The agent chosen for this run, which overrides the task's and the config's.
    pub agent: Option<String>,
    /// The runner for its setup, agent and check. A run that has one never runs those here.
    pub runner: Option<String>,
    /// How often the link to that was lost.
    #[serde(default)]
    pub link_losses: u32,
    /// Where it last ran.
    pub pane: Option<Pane>,
    /// The agent, check, setup or claimed command that was last started.
    pub child: Option<ProcessId>,
    #[serde(rename = "workspace")]
    pub worktree: Option<Lease>,
    #[serde(default)]
    pub attempts: Vec<Attempt>,
    #[serde(default)]
    pub answers: Vec<Answer>,
    /// The watch events that this run is to handle.
    #[serde(default)]
    pub events: Vec<WatchEvent>,
    /// Its pull request was merged before it had handled its events, so they go to the next run.
    #[serde(default)]
    pub leaves_events: bool,
    /// The agent and conversation of an earlier run, which the first attempt continues.
    pub forked_from: Option<Attempt>,
    /// When its question was last raised again.
    pub reminded: Option<Time>,
    /// Oldest first. Only the last may be unfinished.
    #[serde(default, rename = "chores")]
    pub repairs: Vec<Repair>,
    /// Each is the hash of a tree and of the check that it passed.
    #[serde(default, rename = "passed")]
    pub checked_trees: Vec<Fingerprint>,
    /// `CRANK_SLOT` and `CRANK_PORT`. It gets them before its first command, and keeps them to its end.
    pub slot: Option<u32>,
    pub port: Option<u16>,
    #[serde(default)]
    pub evidence: Evidence,
    /// How its last check has failed, if it has.
    pub failed_check: Option<CheckFailure>,
    /// `None` in a run from before these were measured.
    pub times: Option<Times>,
    /// Its product is draft tasks, and nothing of its worktree lands.
    #[serde(default)]
    pub is_plan: bool,
    /// The ids of the drafts that its agents have filed.
    #[serde(default)]
    pub filed: Vec<String>,
    /// The note of each `crank done`, once the work has landed and the worktree's record of them is gone.
    #[serde(default)]
    pub landed_notes: Vec<String>,
    /// With `sync`, it has won its task's claim on the remote. It cannot win that again once it has lost it.
    #[serde(default)]
    pub has_team_claim: bool,

    // The rest is the run's state, which only transitions.rs changes.
    pub(super) owner: Owner,
    pub(super) step: Step,
    #[serde(default)]
    pub(super) from_shell: bool,
    pub(super) verb: Option<Verb>,
    pub(super) note: Option<String>,
    #[serde(default)]
    pub(super) check_failures: u32,
    #[serde(default)]
    pub(super) restarts: u32,
    pub(super) not_before: Option<Time>,
    pub(super) awaited: Option<Awaited>,
    pub(super) deferred_check: Option<DeferredCheck>,
    #[serde(rename = "hold")]
    pub(super) parked: Option<Parked>,
    /// Why it was parked before this process adopted it.
    #[serde(skip)]
    pub(super) last_parked: Option<Parked>,
    #[serde(default)]
    pub(super) approved: bool,
    /// The tree that was approved. The first release stored none, and its approvals cover any tree and reason.
    pub(super) approved_tree: Option<String>,
    #[serde(skip)]
    pub(super) new_approval: Option<NewApproval>,
    /// The reasons that were listed when it last waited for review.
    #[serde(default)]
    pub(super) review_reasons: Vec<ReviewReason>,
    /// Oldest first. Only the last may be unfinished.
    #[serde(default)]
    pub(super) reviews: Vec<Review>,
    pub(super) landed: Option<Landed>,
    pub(super) ending: Option<Ending>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Owner {
    #[default]
    Nobody,
    /// A crank process that holds the run's lock.
    Worker {
        process: ProcessId,
        #[serde(rename = "role")]
        kind: WorkerKind,
    },
    /// `crank-claim -- CMD`, which holds the lock too.
    Command { process: ProcessId },
    /// `crank-claim --pid`.
    Pid { process: ProcessId },
    /// A plain `crank-claim`.
    Shell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkerKind {
    /// A worker that continues with the next task.
    Loop,
    /// A window for this one task. It holds one of the `start_slots`.
    Single,
    /// A command that lands or cleans up, and starts no agent.
    Command,
    /// Like a command, in the background and in place of a worker.
    Tick,
}

/// What is being done, or is to be done next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Step {
    /// Claimed from a shell: the work happens outside crank.
    #[default]
    Claimed,
    Start {
        #[serde(rename = "brief")]
        reason: StartReason,
    },
    Running,
    /// Wait for a person's answer.
    Park,
    Fail,
    Check {
        no_changes: bool,
    },
    /// A reviewer has ended, and the worktree has yet to be put back.
    Reviewed,
    Land,
    /// The branch is ready, and this commit goes to its pull request.
    PullRequest {
        tip: String,
    },
    MoveBase {
        from: String,
        to: String,
    },
    Close,
    CleanUp,
}

/// Why an attempt starts, which decides what the agent is told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "why", rename_all = "snake_case")]
pub enum StartReason {
    #[default]
    First,
    Retry {
        after: String,
    },
    CheckFailed {
        output: String,
    },
    Answered,
    /// Its pull request has review comments or failed checks.
    Feedback,
    /// A watch has events for it.
    Events,
    Died,
    #[serde(rename = "wedged")]
    Hung,
    /// Its worker went away, or a usage limit has ended.
    Interrupted,
    Repair,
    Findings {
        findings: Vec<Finding>,
    },
    Review,
    /// The last review has notes for the author.
    ChangesRequested,
}

impl StartReason {
    /// Whether the attempt before was cut short, so that its own reason still holds.
    pub fn is_restart(&self) -> bool {
        matches!(self, StartReason::Died | StartReason::Hung | StartReason::Interrupted)
    }
}

/// One start of the agent, or of the task's own command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub secret: String,
    #[serde(rename = "lane")]
    pub role: Role,
    pub reason: StartReason,
    /// `None` for a task's own command.
    pub agent: Option<String>,
    pub conversation: Option<String>,
    pub started: Time,
    pub ended: Option<Time>,
    /// What this attempt alone has used, even in a resumed conversation. `None` if the agent does not say.
    pub tokens: Option<TokenUsage>,
    /// What this attempt alone has cost, in US dollars. `None` if the agent reports no money.
    pub cost: Option<f64>,
    pub waiting: Option<AwaitingUser>,
}

/// A live agent waits for a person in its pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AwaitingUser {
    /// What it would have reported.
    pub verb: Verb,
    pub reason: String,
}

/// What an agent or a script says about its work, as with `crank done`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub verb: Verb,
    pub note: Option<String>,
    #[serde(default)]
    pub no_changes: bool,
    /// The message for the commit that lands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Report {
    pub fn new(verb: Verb, note: Option<String>) -> Report {
        Report { verb, note: note.filter(|note| !note.trim().is_empty()), no_changes: false, message: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub question: Option<String>,
    pub text: String,
    pub time: Time,
}

impl Answer {
    /// The question under which a pull request's comments are stored. Format 1 marks them by nothing else.
    const FEEDBACK: &str = "What came back from the pull request?";

    pub fn new(question: Option<String>, text: &str) -> Answer {
        Answer { question, text: text.to_owned(), time: Time::now() }
    }

    pub fn feedback(text: &str) -> Answer {
        Answer::new(Some(Answer::FEEDBACK.to_owned()), text)
    }

    pub fn is_feedback(&self) -> bool {
        self.question.as_deref() == Some(Answer::FEEDBACK)
    }

    /// Formats questions and answers as Markdown, for prompts and for the closed task file.
    pub fn section(answers: &[Answer]) -> String {
        let mut section = "## Answers\n".to_owned();
        for answer in answers {
            if let Some(question) = &answer.question {
                let quoted: String = question.lines().map(|line| format!("> {line}\n")).collect();
                section += &format!("\n{quoted}");
            }
            section += &format!("\n{}\n", answer.text.trim_end());
        }
        section
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WatchEvent {
    pub watch: String,
    /// One line, from outside.
    pub json: String,
}

/// An approval that has yet to be tied to a tree. It ends with the process, or it would cover later edits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NewApproval {
    /// Given where the reasons were listed. It covers any fix that the reviewer has typed.
    AtReview,
    /// Given at another gate. If the tree has changed, the reasons that name files are listed again.
    AtRetry,
}

/// Why a run waits with no owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parked {
    /// `None` where the agent itself asked for a person.
    pub gate: Option<Gate>,
    pub reason: String,
    /// Whether a tick tries again by itself.
    #[serde(default)]
    pub retry: bool,
    pub alerted: Time,
}

/// A repair of a branch that no longer fits the base. The run itself moves to the `chore` lane for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Repair {
    pub id: String,
    pub cause: String,
    pub conflicts: Vec<String>,
    /// The conflicts that have no markers, each with the content that git left.
    #[serde(default)]
    pub unmarked: BTreeMap<String, Option<Fingerprint>>,
    /// The branch's tip before the repair, and the base that it did not fit.
    pub before: String,
    pub base: String,
    /// The commit of the base that the branch built on then.
    pub fork_before: Option<String>,
    /// What was merged into the branch: `base`, or a commit that stands in for it.
    pub merged: Option<String>,
    /// If `base` is a predicted one: the files that only the other tasks in it had changed.
    pub others_files: Option<Vec<String>>,
    /// The branch's tip after the repair.
    pub after: Option<String>,
    /// The branch has been put back to `before`.
    #[serde(default)]
    pub is_undone: bool,
    /// The author's note, which the run gets back after the repair.
    pub work_note: Option<String>,
    /// The worktree has been set up for the repair.
    pub begun: bool,
    /// `done` or `failed`, once it is over.
    pub result: Option<Verb>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    /// `None` where there was nothing to commit.
    pub commit: Option<String>,
    /// The commit closes the task file, so that needs no edit in place.
    pub closed_in_commit: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Closed,
    Failed,
    Cancelled,
    /// A shell claim was given back.
    Released,
    /// A retry replaced it while it was parked.
    Superseded,
}

impl Run {
    /// A run that nobody owns yet.
    pub fn new(task: &Task, mode: Supervision, step: Step) -> Run {
        Run {
            id: RunId::new(&task.id),
            task_id: task.id.clone(),
            title: task.title.clone(),
            mode,
            created: Time::now(),
            touches: task.touches.clone(),
            is_plan: task.is_plan,
            task_hashes: vec![task.fingerprint.clone()],
            step,
            times: Some(Times::default()),
            ..Run::default()
        }
    }

    /// Records a version of the task file, which reads as closed should git bring it back later.
    pub fn remember_text(&mut self, bytes: &[u8]) {
        let hash = Fingerprint::of(bytes);
        if !self.task_hashes.contains(&hash) {
            self.task_hashes.push(hash);
        }
    }

    /// The value of `CRANK_MARK` in its agent, setup and check.
    pub fn mark(&self) -> String {
        self.id.to_string()
    }

    /// The mark of its git commands, which recovery lets finish.
    pub fn git_mark(&self) -> String {
        format!("{}/git", self.id)
    }

    /// The mark of its `services` and `teardown`, which outlive its other processes.
    pub fn services_mark(&self) -> String {
        format!("{}/services", self.id)
    }

    /// The path of its task file in git's trees.
    pub fn task_path(&self) -> String {
        Folder::path_in_git(&self.task_id)
    }
}
