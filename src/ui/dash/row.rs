//! Builds one row of the dashboard: a task, or an alert that has no known task.

use std::{path::PathBuf, sync::Arc};

use crate::agent;
use crate::alert::Alert;
use crate::config::Config;
use crate::project::Project;
use crate::queue::{Board, Ownership, Phase, drafts};
use crate::report::tasks::{ShownTask, TaskRow};
use crate::report::{evidence::Summary, status};
use crate::run::{Run, TokenUsage};
use crate::store::workers::Worker;
use crate::sys::clock::{self, Time};
use crate::sys::{text, tmux::Pane};
use crate::task::{Status, Task};
use crate::ui::jump;
use crate::ui::theme::{self, Tone};
use crate::words::Group;

/// Identifies a row, wherever it moves in the list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RowKey {
    /// The main checkout; empty for an alert that names none.
    pub repo: PathBuf,
    /// The task's id, or else the alert's.
    pub id: String,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub key: RowKey,
    pub group: Group,
    /// These two are `None` for an alert that is about no known task.
    pub phase: Option<Phase>,
    pub project: Option<Arc<Project>>,
    pub title: String,
    pub state: &'static str,
    pub tone: Tone,
    pub since: Option<Time>,
    pub queue_position: Option<usize>,
    pub attempt: usize,
    pub agent: String,
    pub tokens: Option<TokenUsage>,
    /// Its question, its failure, its latest report, or what it waits for.
    pub note: String,
    /// Its current run, or else the one that failed or landed.
    pub run: Option<Arc<Run>>,
    /// Its run's pane, unless a worker has reused that for other work.
    pub pane: Option<Pane>,
    pub alert: Option<Alert>,
    /// The task whose agent has filed it, while it is a draft.
    pub filed_by: Option<String>,
    /// It is a draft that no plan will open.
    pub is_follow_up: bool,
    pub is_teammates: bool,
    /// It has landed with a remark, or with a doubt that a person has overruled.
    pub is_doubtful: bool,
    /// Differs whenever its file, its run's step or its phase does.
    pub stamp: String,
}

/// Compares rows as feed requests: they are equal if what was loaded for one is valid for the other.
impl PartialEq for Row {
    fn eq(&self, other: &Row) -> bool {
        (&self.key, &self.stamp, &self.note) == (&other.key, &other.stamp, &other.note)
    }
}

/// What all rows of a repository are made from.
pub struct RowContext<'a> {
    pub project: &'a Arc<Project>,
    pub board: &'a Board<'a>,
    pub config: &'a Config,
    pub workers: &'a [Worker],
}

impl Row {
    /// Builds a task's row. `landed` is the run that closed the task, if it is closed.
    pub fn of_task(context: &RowContext, shown: &ShownTask, landed: Option<&Arc<Run>>) -> Row {
        let ShownTask { row: ref listed, state, group } = *shown;
        let TaskRow { id, phase, .. } = *listed;
        let board = context.board;
        let task = board.list.task(id);
        let agent = task
            .filter(|task| task.run.is_none())
            .and_then(|task| agent::named_in(context.config, task).or(context.config.agent.as_deref()));
        let mut row = Row {
            key: RowKey { repo: board.project.home.clone(), id: id.to_owned() },
            group,
            phase: Some(phase),
            project: Some(context.project.clone()),
            title: listed.title.to_owned(),
            state: state.word(),
            tone: theme::of_state(state),
            since: task.and_then(|task| task.created),
            agent: agent.unwrap_or_default().to_owned(),
            note: listed.problem.clone().unwrap_or_default(),
            stamp: format!("{phase} {:?}", task.map(|task| &task.fingerprint)),
            ..Row::default()
        };
        let open = board.runs.unexpired(id);
        match (open, landed, phase, task) {
            _ if listed.owner.is_some() => {
                row.is_teammates = true;
                row.note = board.teammates_claim(id).map(ToString::to_string).unwrap_or_default();
            }
            (Some(open), ..) => row.take_run(context, Arc::new(open.run.clone()), Some(open.ownership)),
            (_, Some(run), ..) => row.take_run(context, run.clone(), None),
            (.., Phase::Failed, _) => match (board.runs.damage_of(id), status::last_run(board, id)) {
                (Some(damaged), _) => row.note.clone_from(&damaged.cause),
                (None, Some(run)) => row.take_run(context, Arc::new(run), None),
                (None, None) => row.note = board.history(id).failure.map(|it| it.reason).unwrap_or_default(),
            },
            (.., Phase::Waiting, Some(task)) => {
                row.note =
                    format!("after {}", text::abbreviate_list(&board.blockers(task).collect::<Vec<_>>()));
            }
            (
                ..,
                Phase::Held,
                Some(task @ Task { status: Status::Draft, discovered_from: Some(source), .. }),
            ) => {
                row.tone = Tone::Warn;
                row.note = format!("filed by {source}");
                row.filed_by = Some(source.clone());
                row.is_follow_up = drafts::is_follow_up(&board.list, task);
            }
            _ => {}
        }
        row
    }

    fn take_run(&mut self, context: &RowContext, run: Arc<Run>, ownership: Option<Ownership>) {
        let mut rows = status::rows_of(context.board, &context.config.limits, &run, ownership).into_iter();
        // A repair that is in progress has the last row, which gives the agent's state.
        let Some(status) = (if run.repair().is_some() { rows.last() } else { rows.next() }) else { return };
        self.since = Some(status.since);
        self.attempt = status.attempt;
        self.tokens = run.tokens();
        self.agent = status.agent.unwrap_or_default();
        self.note = status.landing.or(status.note).unwrap_or_default();
        self.queue_position = status.queue_position;
        if self.phase == Some(Phase::Closed)
            && let Some(doubt) = Summary::of(&run).lines().into_iter().find(|line| line.is_doubtful)
        {
            (self.is_doubtful, self.tone, self.note) = (true, Tone::Warn, doubt.text);
        }
        let is_reused = |pane: &Pane| jump::is_workers(context.workers, pane);
        self.pane = run.pane.clone().filter(|pane| self.phase == Some(Phase::Active) || !is_reused(pane));
        self.stamp += &format!(" {} {} {} {:?}", run.id, run.state(), status.attempt, run.worktree);
        self.run = Some(run);
    }

    pub fn of_alert(alert: &Alert) -> Row {
        let mut row = Row {
            key: RowKey { repo: alert.repo.clone().unwrap_or_default(), id: alert.id.clone() },
            title: alert.heading().to_owned(),
            since: Some(alert.created_at),
            ..Row::default()
        };
        row.take_alert(alert);
        row
    }

    /// Attaches an alert. One from a script or a watch says more than the task's state, so the row shows that.
    pub fn take_alert(&mut self, alert: &Alert) {
        if self.group != Group::NeedsYou && (alert.own_state().is_none() || self.phase.is_none()) {
            self.group = Group::NeedsYou;
            self.tone = theme::of_kind(alert.kind);
            self.state = alert.label();
            self.note = alert.message.clone();
        }
        self.alert = Some(alert.clone());
    }

    /// Returns the age in whole minutes, so that the screen need not be drawn every second.
    pub fn age(&self) -> String {
        let label =
            |since: Time| if since.age().as_secs() < 60 { "<1m".to_owned() } else { clock::age(since) };
        self.since.map(label).unwrap_or_default()
    }

    /// Returns whether the rows are drawn alike and jump to the same pane. The caller compares their ages.
    pub fn looks_like(&self, other: &Row) -> bool {
        self == other
            && (self.group, &self.state, &self.agent, self.tokens)
                == (other.group, &other.state, &other.agent, other.tokens)
            && (&self.title, &self.pane, &self.alert) == (&other.title, &other.pane, &other.alert)
    }

    /// Returns the name to show. An alert's own id would mean nothing to the user.
    pub fn name(&self) -> &str {
        match (&self.phase, &self.alert) {
            (None, Some(alert)) => alert.task_id.as_deref().unwrap_or("-"),
            _ => &self.key.id,
        }
    }
}
