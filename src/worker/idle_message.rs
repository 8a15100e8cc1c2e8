//! What an idle worker is waiting for, as shown in its pane.

use std::collections::BTreeMap;

use crate::pr;
use crate::project::{LowDisk, Untrusted};
use crate::queue::{Board, Ownership, Phase, budget::DailyOverrun};
use crate::store::shared::ClaimState;
use crate::sys::{clock::Time, text};
use crate::words::Supervision;

#[derive(Default)]
pub struct Idle {
    pub lines: Vec<String>,
    pub is_paused: bool,
    /// A lock was busy for a moment, and nothing will announce that it is free.
    pub is_contended: bool,
    /// Work may become ready without the user's help, so `--drain` keeps waiting.
    pub more_may_come: bool,
    /// Finished work waits for its turn, which even a worker that is stopping stays for.
    pub has_work_to_land: bool,
    /// A task or a pull request waits for something that comes by itself, such as the end of a usage limit.
    pub has_waiting_work: bool,
    /// No unsupervised task will run before a person acts, or before the next day's tokens.
    pub is_exhausted: bool,
    /// When a wait ends, such as that for a usage limit.
    pub until: Option<Time>,
    pub bad_config: Option<String>,
    /// Set if a task was skipped for lack of disk space.
    pub low_disk: Option<LowDisk>,
    /// Set if a task was skipped for it.
    pub daily_overrun: Option<DailyOverrun>,
    /// The ids of the skipped tasks, by reason.
    skipped: BTreeMap<String, Vec<String>>,
}

impl Idle {
    fn because(reason: &str) -> Idle {
        Idle { lines: vec![format!("not starting tasks: {reason}")], ..Idle::default() }
    }

    pub fn untrusted(untrusted: &Untrusted) -> Idle {
        Idle { is_contended: *untrusted == Untrusted::Rewriting, ..Idle::because(&untrusted.to_string()) }
    }

    pub fn bad_config(cause: String) -> Idle {
        Idle { bad_config: Some(cause.clone()), ..Idle::because(&cause) }
    }

    pub fn new(board: &Board) -> Idle {
        let Some(pause) = board.project.store.pause() else {
            let lines = vec!["waiting for an unsupervised task to become ready".to_owned()];
            return Idle { lines, ..Idle::default() };
        };
        let reason = format!("the queue is paused ({}); run `crank resume` to continue", pause.reason);
        Idle { is_paused: true, ..Idle::because(&reason) }
    }

    pub fn is_dry(&self) -> bool {
        self.is_exhausted && !self.more_may_come
    }

    pub fn skip(&mut self, id: &str, reason: impl ToString) {
        self.skipped.entry(reason.to_string()).or_default().push(id.to_owned());
    }

    /// Adds everything on the board that this worker cannot take.
    pub fn with_board(mut self, board: &Board) -> Idle {
        if board.runs.with(Ownership::Owned).any(|run| run.mode == Supervision::Unsupervised) {
            self.more_may_come = true;
        }
        self.has_waiting_work |= board.runs.open.iter().any(pr::is_waiting);
        let queued_until = board.runs.with(Ownership::Queued).filter_map(|run| run.not_before());
        let limited_until = board.project.store.usage_limits().into_iter().map(|limit| limit.until);
        self.until =
            queued_until.chain(limited_until).chain(self.until).filter(|time| *time > Time::now()).min();
        for task in &board.list.tasks {
            if let Some(claim) = board.teammates_claim(&task.id).filter(|it| it.state != ClaimState::Closed) {
                self.skip(&task.id, format!("claimed by {}", claim.owner));
                continue;
            }
            let reason = match (board.phase_of(task), task.supervision) {
                (Phase::Ready, Supervision::Supervised) => {
                    "skipped, because supervised tasks are started by hand"
                }
                (Phase::Waiting, _) => "waiting for dependencies",
                (Phase::Active, _) => "already running",
                (Phase::Failed, _) if board.was_cancelled(&task.id) => continue,
                (phase, _) if phase.needs_person() => "waiting for you; see `crank status`",
                _ => continue,
            };
            self.skip(&task.id, reason);
        }
        for (reason, ids) in &self.skipped {
            self.lines.push(format!("{}: {reason}", text::abbreviate_list(ids)));
        }
        for file in &board.list.invalid {
            let path = board.project.tasks.path_of_invalid(&file.id);
            self.lines.push(format!("invalid: {}: {}", path.display(), file.problem));
        }
        self.lines.extend(board.runs.damaged.iter().map(|damaged| damaged.cause.clone()));
        self
    }
}
