//! One line of the list: a task, or an alert that is about none.

use std::{path::PathBuf, sync::Arc};

use crate::alert::Alert;
use crate::config::Config;
use crate::project::Project;
use crate::queue::{Board, Ownership, Phase};
use crate::report::{status, tasks::TaskRow};
use crate::run::{Liveness, ReportedState, Run, TokenUsage};
use crate::store::workers::Worker;
use crate::sys::clock::{self, Time};
use crate::sys::{text, tmux::Pane};
use crate::ui::theme::{self, Tone};

/// In the order of the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    NeedsYou,
    Running,
    Ready,
    #[default]
    Waiting,
    Landed,
}

impl Group {
    pub fn heading(self) -> &'static str {
        match self {
            Group::NeedsYou => "Needs you",
            Group::Running => "Running",
            Group::Ready => "Ready",
            Group::Waiting => "Waiting",
            Group::Landed => "Landed",
        }
    }
}

/// Names a row for as long as it exists, wherever it moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    /// The home checkout; empty for an alert that names none.
    pub repo: PathBuf,
    /// The task's id, or else the alert's.
    pub id: String,
}

impl Key {
    pub fn repo_name(&self) -> &str {
        self.repo.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub key: Key,
    pub group: Group,
    /// These two are `None` for an alert that is about no known task.
    pub phase: Option<Phase>,
    pub project: Option<Arc<Project>>,
    pub title: String,
    pub state: String,
    pub tone: Tone,
    pub since: Option<Time>,
    pub attempt: usize,
    pub agent: String,
    pub tokens: Option<TokenUsage>,
    /// Its question, its failure, its latest report, or what it waits for.
    pub note: String,
    /// Its present run, else the one that failed or landed.
    pub run: Option<Arc<Run>>,
    /// Its run's pane, unless a worker has gone on to other work there.
    pub pane: Option<Pane>,
    pub alert: Option<Alert>,
    /// Differs whenever its file, its run's step or its phase does.
    pub stamp: String,
}

/// For a feed's wish: whether what was read for the one holds for the other.
impl PartialEq for Row {
    fn eq(&self, other: &Row) -> bool {
        (&self.key, &self.stamp, &self.note) == (&other.key, &other.stamp, &other.note)
    }
}

/// What all rows of a repository are made from.
pub struct Scene<'a> {
    pub project: &'a Arc<Project>,
    pub board: &'a Board<'a>,
    pub config: &'a Config,
    pub workers: &'a [Worker],
}

fn group_of(phase: Phase) -> Group {
    match phase {
        Phase::Review | Phase::NeedsHuman | Phase::Failed | Phase::Invalid => Group::NeedsYou,
        Phase::Active => Group::Running,
        Phase::Queued | Phase::Ready => Group::Ready,
        Phase::Waiting | Phase::Held | Phase::Cancelled => Group::Waiting,
        Phase::Closed => Group::Landed,
    }
}

impl Row {
    /// `landed` is the run that closed the task, if it is closed.
    pub fn of_task(scene: &Scene, listed: &TaskRow, landed: Option<&Arc<Run>>) -> Row {
        let (board, id, phase) = (scene.board, listed.id, listed.phase);
        let task = board.list.task(id);
        let agent = task
            .filter(|task| task.run.is_none())
            .and_then(|task| task.coding_agent.clone().or_else(|| scene.config.agent.clone()));
        let mut row = Row {
            key: Key { repo: board.project.home.clone(), id: id.to_owned() },
            group: group_of(phase),
            phase: Some(phase),
            project: Some(scene.project.clone()),
            title: listed.title.to_owned(),
            state: phase.word().to_owned(),
            tone: theme::of_phase(phase),
            since: task.and_then(|task| task.created),
            agent: agent.unwrap_or_default(),
            note: listed.problem.clone().unwrap_or_default(),
            stamp: format!("{phase} {:?}", task.map(|task| &task.fingerprint)),
            ..Row::default()
        };
        match (board.runs.of(id).filter(|open| open.ownership != Ownership::ClaimExpired), phase, task) {
            (Some(open), ..) => row.take_run(scene, Arc::new(open.run.clone()), Some(open.ownership)),
            (None, Phase::Failed, _) => match (board.runs.damage_of(id), status::last_run(board, id)) {
                (Some(damaged), _) => row.note.clone_from(&damaged.cause),
                (None, Some(run)) => row.take_run(scene, Arc::new(run), None),
                (None, None) => row.note = board.history(id).failure.map(|it| it.reason).unwrap_or_default(),
            },
            (None, Phase::Waiting, Some(task)) => {
                row.note =
                    format!("after {}", text::abbreviate_list(&board.blockers(task).collect::<Vec<_>>()));
            }
            _ => landed.into_iter().for_each(|run| row.take_run(scene, run.clone(), None)),
        }
        row
    }

    fn take_run(&mut self, scene: &Scene, run: Arc<Run>, tenure: Option<Ownership>) {
        let mut seen = status::rows_of(scene.board, &scene.config.limits, &run, tenure);
        // A chore that is under way has the last row, and says how the agent is.
        let Some(seen) = (if run.repair().is_some() { seen.pop() } else { seen.into_iter().next() }) else {
            return;
        };
        let (state, tone) = match (self.phase, seen.liveness, run.activity()) {
            (Some(Phase::Active), Liveness::Dead | Liveness::Wedged, _) => (seen.liveness.word(), Tone::Bad),
            (Some(Phase::Active), _, "working") if seen.state == ReportedState::Unknown => {
                ("unknown", Tone::Warn)
            }
            (Some(Phase::Active), _, "working") | (Some(Phase::NeedsHuman), ..) => {
                (seen.state.word(), self.tone)
            }
            (Some(Phase::Active), _, activity) => (activity, self.tone),
            (Some(Phase::Queued), ..) if run.not_before().is_some() => ("paused", self.tone),
            (Some(Phase::Failed), _, "cancelled") => {
                self.group = Group::Waiting;
                ("cancelled", Tone::Dim)
            }
            _ => (self.state.as_str(), self.tone),
        };
        let gate = seen.gate.filter(|_| self.phase == Some(Phase::Review));
        (self.state, self.tone) = (gate.unwrap_or_else(|| state.to_owned()), tone);
        (self.since, self.attempt, self.tokens) = (Some(seen.since), seen.attempt, run.tokens());
        self.agent = seen.agent.unwrap_or_default();
        self.note = seen.note.unwrap_or_default();
        let is_reused = |pane: &Pane| scene.workers.iter().any(|worker| worker.pane.as_ref() == Some(pane));
        self.pane = run.pane.clone().filter(|pane| self.phase == Some(Phase::Active) || !is_reused(pane));
        self.stamp += &format!(" {} {} {} {:?}", run.id, run.activity(), seen.attempt, run.worktree);
        self.run = Some(run);
    }

    pub fn of_alert(alert: &Alert) -> Row {
        let mut row = Row {
            key: Key { repo: alert.repo.clone().unwrap_or_default(), id: alert.id.clone() },
            title: alert.heading().to_owned(),
            since: Some(alert.created_at),
            ..Row::default()
        };
        row.take_alert(alert);
        row
    }

    /// An agent that runs can need a person too: it may be waiting at a prompt.
    pub fn take_alert(&mut self, alert: &Alert) {
        if self.group != Group::NeedsYou {
            (self.group, self.tone) = (Group::NeedsYou, theme::of_kind(alert.kind));
            (self.state, self.note) = (alert.kind.label().to_owned(), alert.message.clone());
        }
        self.alert = Some(alert.clone());
    }

    /// In whole minutes, so that nothing has to be drawn every second.
    pub fn age(&self) -> String {
        let label =
            |since: Time| if since.age().as_secs() < 60 { "<1m".to_owned() } else { clock::age(since) };
        self.since.map(label).unwrap_or_default()
    }

    /// Whether the two are drawn alike and lead to the same place. Their ages are left to the caller.
    pub fn looks_like(&self, other: &Row) -> bool {
        self == other
            && (self.group, &self.state, &self.agent, self.tokens)
                == (other.group, &other.state, &other.agent, other.tokens)
            && (&self.title, &self.pane, &self.alert) == (&other.title, &other.pane, &other.alert)
    }

    /// What to call it: an alert's own id means nothing to anyone.
    pub fn name(&self) -> &str {
        match (&self.phase, &self.alert) {
            (None, Some(alert)) => alert.task_id.as_deref().unwrap_or("-"),
            _ => &self.key.id,
        }
    }
}
