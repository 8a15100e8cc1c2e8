//! What an idle worker is waiting for, as it says in its pane.

use std::collections::BTreeMap;

use crate::dispatch::eligibility::Blocker;
use crate::project::Untrusted;
use crate::queue::{Board, Candidate, Ownership, Phase};
use crate::report::tend;
use crate::sys::{clock::Time, text};
use crate::words::Supervision;

#[derive(Default)]
pub struct Idle {
    pub lines: Vec<String>,
    pub is_paused: bool,
    /// A lock was busy for a moment, and nothing will announce that it is free.
    pub is_contended: bool,
    /// Work may turn up with no person's help, so `--drain` stays.
    pub more_may_come: bool,
    /// When a usage limit ends.
    pub until: Option<Time>,
    pub bad_config: Option<String>,
    /// Task ids, by what keeps them back.
    passed_over: BTreeMap<String, Vec<String>>,
}

impl Idle {
    fn because(reason: &str) -> Idle {
        Idle { lines: vec![format!("claiming nothing: {reason}")], ..Idle::default() }
    }

    pub fn untrusted(untrusted: &Untrusted) -> Idle {
        Idle { is_contended: *untrusted == Untrusted::Rewriting, ..Idle::because(&untrusted.to_string()) }
    }

    pub fn over_config(cause: String) -> Idle {
        Idle { bad_config: Some(cause.clone()), ..Idle::because(&cause) }
    }

    pub fn on(board: &Board) -> Idle {
        match board.project.store.pause() {
            Some(pause) => Idle {
                is_paused: true,
                ..Idle::because(&format!("paused ({}); `crank resume` goes on", pause.reason))
            },
            None => Idle {
                lines: vec!["waiting for an unsupervised task to become ready".to_owned()],
                ..Idle::default()
            },
        }
    }

    pub fn pass_over(&mut self, candidate: Candidate, why: &str) {
        self.passed_over.entry(why.to_owned()).or_default().push(candidate.task_id().to_owned());
    }

    pub fn block(&mut self, candidate: Candidate, blocker: &Blocker) {
        if matches!(blocker, Blocker::Untrusted(Untrusted::Rewriting)) {
            self.is_contended = true;
        }
        self.pass_over(candidate, &blocker.to_string());
    }

    pub fn put_off(&mut self, candidate: Candidate, why: &str) {
        self.pass_over(candidate, why);
        self.more_may_come |= matches!(candidate, Candidate::Queued(_));
    }

    /// Adds all that is on the board and not this worker's to take.
    pub fn described(mut self, board: &Board) -> Idle {
        self.more_may_come |=
            board.runs.with(Ownership::Owned).any(|run| run.mode == Supervision::Unsupervised);
        let queued_until = board.runs.with(Ownership::Queued).filter_map(|run| run.not_before());
        let limited_until = board.project.store.usage_limits().into_iter().map(|limit| limit.until);
        self.until = queued_until.chain(limited_until).filter(|time| *time > Time::now()).min();
        for task in &board.list.tasks {
            let why = match (board.phase_of(task), task.supervision) {
                (Phase::Ready, Supervision::Supervised) => "supervised, for a person to pick",
                (Phase::Waiting, _) => "waiting on dependencies",
                (Phase::Active, _) => "running elsewhere",
                (Phase::Failed, _) if tend::was_cancelled(board, &task.id) => continue,
                (phase, _) if phase.needs_person() => "in need of a person; see `crank status`",
                _ => continue,
            };
            self.pass_over(Candidate::Fresh(task), why);
        }
        self.lines.extend(
            self.passed_over.iter().map(|(why, ids)| format!("{}: {why}", text::abbreviate_list(ids))),
        );
        let path = |id| board.project.tasks.path_of_invalid(id);
        self.lines.extend(
            board
                .list
                .invalid
                .iter()
                .map(|file| format!("invalid: {}: {}", path(&file.id).display(), file.problem)),
        );
        self.lines.extend(board.runs.damaged.iter().map(|damaged| damaged.cause.clone()));
        self
    }
}
