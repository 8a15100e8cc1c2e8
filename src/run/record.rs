//! `run.json`: all that is known about one run. A step is written here before it is taken.
//!
//! These files outlive releases. Add fields with defaults; never rename or reuse one.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Bucket, Disposition, Gate, Lane, RunId, TokenUsage, Verb};
use crate::sys::text::{self, Fingerprint};
use crate::sys::{clock::Time, process::ProcessId, tmux::Pane};
use crate::words::Supervision;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The folder's name and place are the truth about these three.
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
    pub owner: Owner,
    pub step: Step,
    /// It began as a claim from a shell, and no worker has had it.
    #[serde(default)]
    pub from_shell: bool,
    #[serde(default)]
    pub touches: Vec<String>,
    /// The texts of the task file that this run has worked from.
    #[serde(default, rename = "texts")]
    pub task_hashes: Vec<Fingerprint>,
    /// The agent chosen for this run, over the task's and the config's.
    pub agent: Option<String>,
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
    /// What a continuation has to deal with.
    #[serde(default)]
    pub events: Vec<WatchEvent>,
    /// Its pull request was merged before it had dealt with them, so they go to the next run.
    #[serde(default)]
    pub leaves_events: bool,
    /// The agent and conversation of an earlier run, from which the first attempt goes on.
    pub forked_from: Option<Attempt>,
    pub verb: Option<Verb>,
    pub note: Option<String>,
    #[serde(default)]
    pub check_failures: u32,
    #[serde(default)]
    pub restarts: u32,
    /// A queued run waits until then.
    pub not_before: Option<Time>,
    /// Why it waits with no owner.
    #[serde(rename = "hold")]
    pub parked: Option<Parked>,
    /// When a question of this run was last raised again.
    pub reminded: Option<Time>,
    /// Oldest first. Only the last may be unfinished.
    #[serde(default, rename = "chores")]
    pub repairs: Vec<Repair>,
    /// Each stands for a tree together with the check that it passed.
    #[serde(default, rename = "passed")]
    pub checked_trees: Vec<Fingerprint>,
    /// A person has said that it may land.
    #[serde(default)]
    pub approved: bool,
    pub landed: Option<Landed>,
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Owner {
    #[default]
    Nobody,
    /// A crank process that holds the run's lock.
    Worker { process: ProcessId, role: WorkerKind },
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
    /// A worker that goes on to the next task.
    Loop,
    /// A window for this one task. It holds one of the `start_slots`.
    Single,
    /// A command that lands or tidies up, and starts no agent.
    Command,
}

/// What is being done, or is to be done next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Step {
    /// Claimed from a shell: the work happens outside crank.
    #[default]
    Claimed,
    Start {
        brief: StartReason,
    },
    Running,
    /// Wait for a person.
    Park,
    Fail,
    Check {
        no_changes: bool,
    },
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

impl Step {
    pub fn needs_agent(&self) -> bool {
        matches!(self, Step::Start { .. } | Step::Running)
    }

    pub fn is_committed(&self) -> bool {
        matches!(self, Step::MoveBase { .. } | Step::Close | Step::CleanUp)
    }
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub secret: String,
    pub lane: Lane,
    /// `None` for a task's own command.
    pub agent: Option<String>,
    pub conversation: Option<String>,
    pub started: Time,
    pub ended: Option<Time>,
    /// What this attempt alone has used, also where it resumed a conversation. `None` if the agent does not tell.
    pub tokens: Option<TokenUsage>,
    pub waiting: Option<AwaitingUser>,
}

/// A live agent waits for a person in its pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AwaitingUser {
    /// What it would have reported.
    pub verb: Verb,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    pub question: Option<String>,
    pub text: String,
    pub time: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WatchEvent {
    pub watch: String,
    /// One line, from outside.
    pub json: String,
}

impl Answer {
    /// Questions and answers as Markdown, for prompts and for the closed task file.
    pub fn section(answers: &[Answer]) -> String {
        let quoted =
            |question: &String| question.lines().map(|line| format!("> {line}\n")).collect::<String>() + "\n";
        let entry = |answer: &Answer| {
            format!(
                "\n{}{}\n",
                answer.question.as_ref().map(quoted).unwrap_or_default(),
                answer.text.trim_end()
            )
        };
        format!("## Answers\n{}", answers.iter().map(entry).collect::<String>())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub path: PathBuf,
    pub branch: String,
    pub base: String,
    #[serde(rename = "stage")]
    pub state: WorktreeState,
    /// What differs from the branch's tip is crank's or a check's doing, not the task's work.
    #[serde(default)]
    pub scratch: bool,
    /// The latest commit of the base that crank has given the branch.
    pub fork: Option<String>,
    /// The tree that `setup` left in the new worktree, before any work.
    #[serde(rename = "set_up")]
    pub setup_tree: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeState {
    /// Whatever is at the path is an unfinished checkout.
    Planned,
    Created,
    /// `copy` and `setup` are done.
    Ready,
    /// Taken over from an earlier run, and perhaps behind the base.
    Adopted,
    /// To be saved, removed and made anew.
    Discard,
    /// All of it is saved, and its removal has begun.
    Saved,
}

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

/// A repair of the branch. The run itself moves to the `chore` lane for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repair {
    pub id: String,
    pub cause: String,
    pub conflicts: Vec<String>,
    /// The branch's tip before the repair, and the base that it did not fit.
    pub before: String,
    pub base: String,
    /// What was merged into the branch: `base`, or a commit that stands in for it.
    pub merged: Option<String>,
    /// The agent's note on the task itself.
    pub work_note: Option<String>,
    /// The worktree has been set up for the repair.
    pub begun: bool,
    /// `done` or `failed`, once over.
    pub result: Option<Verb>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    /// `None` where there was nothing to commit.
    pub commit: Option<String>,
    /// The task file needs no edit in place.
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
    /// A shell claim, given back.
    Released,
    /// Replaced by a retry while it was parked.
    Superseded,
}

impl Run {
    /// The chore that is queued or under way.
    pub fn repair(&self) -> Option<&Repair> {
        self.repairs.last().filter(|chore| chore.result.is_none())
    }

    pub fn gate(&self) -> Option<Gate> {
        let chore = self.repair().map(|chore| Gate::ConflictChore(chore.id.clone()));
        self.parked.as_ref().and_then(|hold| hold.gate.clone()).or(chore).filter(|_| self.ending.is_none())
    }

    pub fn disposition(&self) -> Option<Disposition> {
        match self.ending.as_ref()?.outcome {
            Outcome::Closed => self.landed.as_ref().map(|_| Disposition::Merged),
            _ => self.parked.as_ref()?.gate.as_ref().map(|_| Disposition::Closed),
        }
    }

    /// The agent of the latest attempt, or the one chosen for the first.
    pub fn agent_name(&self) -> Option<&str> {
        self.attempts.last().map_or(self.agent.as_deref(), |attempt| attempt.agent.as_deref())
    }

    /// True only for as long as the run's worker lives.
    pub fn waiting(&self) -> Option<&AwaitingUser> {
        self.attempts.last()?.waiting.as_ref().filter(|_| self.step == Step::Running)
    }

    /// What all of its attempts have used.
    pub fn tokens(&self) -> Option<TokenUsage> {
        TokenUsage::sum_known(self.attempts.iter().map(|attempt| attempt.tokens))
    }

    /// Its state in a word.
    pub fn activity(&self) -> &'static str {
        match (self.ending.as_ref().map(|ending| ending.outcome), &self.parked, &self.step) {
            (Some(Outcome::Closed), ..) => "closed",
            (Some(Outcome::Failed), ..) => "failed",
            (Some(Outcome::Cancelled), ..) => "cancelled",
            (None, Some(Parked { gate: Some(_), .. }), _) => "review",
            (None, Some(_), _) => "needs-help",
            _ if self.owner == Owner::Nobody => "queued",
            _ if self.waiting().is_some() => "needs-help",
            (_, _, Step::Check { .. }) => "checking",
            (_, _, Step::PullRequest { .. }) => "landing",
            (_, _, Step::Land | Step::MoveBase { .. } | Step::Close | Step::CleanUp) => "landing",
            _ if self.repair().is_some() => "repairing",
            _ => "working",
        }
    }

    pub fn window_name(&self) -> String {
        format!("{} {}", text::truncate(&self.task_id, 24), self.activity())
    }

    /// The mark on its agent, setup and check.
    pub fn mark(&self) -> String {
        self.id.to_string()
    }

    /// The mark on its git commands, which recovery lets finish.
    pub fn git_mark(&self) -> String {
        format!("{}/git", self.id)
    }

    /// Takes in a report, and turns to the step that it calls for.
    pub fn absorb(&mut self, report: &Report) {
        self.verb = Some(report.verb);
        self.note.clone_from(&report.note);
        match report.verb {
            Verb::Working => {}
            Verb::Done => self.step = Step::Check { no_changes: report.no_changes },
            Verb::Failed => self.step = Step::Fail,
            // Nobody waits on a chore to ask why: its branch goes to `rebase-failed`.
            Verb::Blocked if self.repair().is_some() => self.step = Step::Fail,
            Verb::NeedsDecision | Verb::Blocked | Verb::Paused => self.step = Step::Park,
        }
    }

    pub fn turn_to_failure(&mut self, reason: impl Into<String>) {
        (self.verb, self.note, self.step) = (Some(Verb::Failed), Some(reason.into()), Step::Fail);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub verb: Verb,
    pub note: Option<String>,
    #[serde(default)]
    pub no_changes: bool,
}

impl Report {
    pub fn new(verb: Verb, note: Option<String>) -> Report {
        Report { verb, note: note.filter(|note| !note.trim().is_empty()), no_changes: false }
    }
}
