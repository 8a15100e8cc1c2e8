//! All tasks and unfinished runs at one moment, and what follows from them.

use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::{cell::OnceCell, cmp::Reverse};

use anyhow::Result;

use super::budget::DailyOverrun;
use super::dropped::{self, Dropped};
use super::{Merging, Ownership, Phase, Place, RedBase, Runs, TeamView};
use crate::config::Limits;
use crate::project::{Project, UnfinishedOperation};
use crate::run::{Lane, Run, RunId};
use crate::store::{LockName, ledger::TaskHistory};
use crate::sys::{lock::Lock, text};
use crate::task::{Status, Task, TaskList};
use crate::words::Supervision;

pub struct Board<'p> {
    pub project: &'p Project,
    pub list: TaskList,
    pub runs: Runs,
    pub merging: Merging,
    pub red_base: Option<RedBase>,
    pub team: TeamView,
    /// Set if there was one before or after the tasks were read.
    pub unfinished_operation: Option<UnfinishedOperation>,
    dropped: Vec<Dropped>,
    undone_names: Vec<String>,
    ledger_names: OnceCell<HashSet<String>>,
    places: OnceCell<BTreeMap<RunId, Place>>,
    daily_overrun: OnceCell<Option<DailyOverrun>>,
    limits: OnceCell<Limits>,
}

/// Why a task that has landed needs a person, whatever its file says.
#[derive(Clone, Copy, Debug)]
pub enum Setback<'b> {
    /// git has brought back its file from before the undo.
    Undone,
    Dropped(&'b Dropped),
}

/// A queued run or a ready task, which a worker could claim.
#[derive(Clone, Copy, Debug)]
pub enum Candidate<'b> {
    Queued(&'b Run),
    Fresh(&'b Task),
}

impl<'b> Candidate<'b> {
    pub fn task_id(self) -> &'b str {
        match self {
            Candidate::Queued(run) => &run.task_id,
            Candidate::Fresh(task) => &task.id,
        }
    }

    pub fn title(self) -> &'b str {
        match self {
            Candidate::Queued(run) => &run.title,
            Candidate::Fresh(task) => &task.title,
        }
    }

    pub fn mode(self) -> Supervision {
        match self {
            Candidate::Queued(run) => run.mode,
            Candidate::Fresh(task) => task.supervision,
        }
    }

    pub fn touches(self) -> &'b [String] {
        match self {
            Candidate::Queued(run) => &run.touches,
            Candidate::Fresh(task) => &task.touches,
        }
    }
}

impl<'p> Board<'p> {
    /// Reads a board for showing. It lists the ledger once, which is cheaper than a look-up for each task.
    pub fn load(project: &'p Project) -> Result<Board<'p>> {
        let queue = if project.store.exists() { Some(project.store.lock(LockName::Queue)?) } else { None };
        let board = Board::read(project, queue.as_ref())?;
        let _ = board.ledger_names.set(project.store.ledger_names()?);
        Ok(board)
    }

    pub(super) fn read(project: &'p Project, queue: Option<&Lock>) -> Result<Board<'p>> {
        let runs = if let Some(lock) = queue { Runs::under(project, lock)? } else { Runs::default() };
        let operation_before = project.unfinished_operation();
        Ok(Board {
            project,
            team: TeamView::read(project),
            list: project.tasks.list()?,
            merging: queue.map(|lock| Merging::read(project, &runs, lock)).transpose()?.unwrap_or_default(),
            red_base: RedBase::read(project),
            runs,
            unfinished_operation: operation_before.or_else(|| project.unfinished_operation()),
            dropped: if queue.is_some() { dropped::list(project) } else { Vec::new() },
            undone_names: project.store.undone_names(),
            ledger_names: OnceCell::new(),
            places: OnceCell::new(),
            daily_overrun: OnceCell::new(),
            limits: OnceCell::new(),
        })
    }

    /// Where the run is in the merge queue, if it is in it.
    pub fn place(&self, run: &Run) -> Option<&Place> {
        self.places.get_or_init(|| self.merging.places()).get(&run.id)
    }

    pub fn daily_overrun(&self, limits: &Limits) -> Option<DailyOverrun> {
        *self.daily_overrun.get_or_init(|| DailyOverrun::find(self.project, &self.runs, limits))
    }

    /// The config's limits, or the defaults while the config is broken.
    pub(super) fn limits(&self) -> &Limits {
        self.limits.get_or_init(|| self.project.config().unwrap_or_default().limits)
    }

    /// What is remembered of the task's earlier runs.
    pub fn history(&self, id: &str) -> TaskHistory {
        match self.ledger_names.get() {
            Some(names) if names.is_empty() || !names.contains(&text::safe_name(id)) => {
                TaskHistory::default()
            }
            _ => self.project.store.ledger_entry(id),
        }
    }

    /// The closed tasks whose last continuation has failed, and not by a cancel. Their phase does not show it.
    pub fn failed_continuations(&self) -> Vec<&str> {
        let names = self.project.store.failed_continuation_names();
        let has_failed = |task: &&Task| {
            !names.is_empty()
                && names.iter().any(|name| *name == text::safe_name(&task.id))
                && self.phase_of(task) == Phase::Closed
                && self.history(&task.id).continuation_needs_retry()
        };
        self.list.tasks.iter().filter(has_failed).map(|task| &*task.id).collect()
    }

    /// While a task has a run, its phase comes from the run: git may be rewriting the file.
    fn phase_by_run(&self, id: &str) -> Option<Phase> {
        self.runs.of(id).and_then(Phase::of_run).or_else(|| self.runs.damage_of(id).map(|_| Phase::Failed))
    }

    /// The phase, as far as it does not depend on other tasks.
    fn own_phase(&self, task: &Task) -> Option<Phase> {
        let by_setback = || self.setback(task).map(|_| Phase::NeedsHuman);
        self.phase_by_run(&task.id)
            .or_else(by_setback)
            .or_else(|| self.team.phase(&task.id, Phase::of_file(task, || self.history(&task.id))))
    }

    pub fn setback(&self, task: &Task) -> Option<Setback<'_>> {
        let history = || self.history(&task.id);
        let is_marked =
            !self.undone_names.is_empty() && self.undone_names.contains(&text::safe_name(&task.id));
        if is_marked && history().undone_texts.contains(&task.fingerprint) {
            let is_old_copy = match self.has_lost_undo(&task.id) {
                // With the undo's own commit gone, the landing counts again.
                true => task.status != Status::Closed,
                // On a base that has the undo, only a person writes that text.
                false => {
                    self.project.git().current_branch().ok()
                        != self.project.store.repo_info().ok().map(|it| it.base)
                }
            };
            return is_old_copy.then_some(Setback::Undone);
        }
        let mut dropped = self.dropped.iter().filter(|it| it.task_id == task.id && it.run.is_some());
        let dropped = dropped.find(|it| it.run.as_ref() == history().standing_landing())?;
        (Phase::of_file(task, history) == Some(Phase::Closed)).then_some(Setback::Dropped(dropped))
    }

    fn has_lost_undo(&self, id: &str) -> bool {
        self.dropped.iter().any(|it| it.task_id == id && it.run.is_none())
    }

    /// Whether `crank undo` has reverted the run's commit.
    pub fn is_undone(&self, run: &Run) -> bool {
        self.is_undone_by(&self.history(&run.task_id), run)
    }

    /// Like [`Board::is_undone`], with the task's history at hand.
    pub fn is_undone_by(&self, history: &TaskHistory, run: &Run) -> bool {
        let stands_again =
            || self.has_lost_undo(&run.task_id) && self.phase(&run.task_id) == Some(Phase::Closed);
        run.landed().is_some() && history.undone_runs.contains(&run.id) && !stands_again()
    }

    /// Whether the run's commit has left the base.
    pub fn is_dropped(&self, run: &Run) -> bool {
        self.is_dropped_by(&self.history(&run.task_id), run)
    }

    pub fn is_dropped_by(&self, history: &TaskHistory, run: &Run) -> bool {
        run.landed_commit().is_some()
            && (self.dropped.iter().any(|it| it.run.as_ref() == Some(&run.id))
                || history.dropped_runs.contains(&run.id))
    }

    /// Records in a task's history that a person has dealt with its setback.
    pub(super) fn settle(&self, id: &str, history: &mut TaskHistory) {
        history.undone_texts.clear();
        let runs = self.dropped.iter().filter(|it| it.task_id == id).filter_map(|it| it.run.clone());
        history.dropped_runs.extend(runs);
        history.dropped_runs.dedup();
    }

    pub fn phase_of(&self, task: &Task) -> Phase {
        let by_dependencies =
            || if self.blockers(task).next().is_some() { Phase::Waiting } else { Phase::Ready };
        self.own_phase(task).unwrap_or_else(by_dependencies)
    }

    /// The phase of any id that has a file or a run.
    pub fn phase(&self, id: &str) -> Option<Phase> {
        match self.list.task(id) {
            Some(task) => Some(self.phase_of(task)),
            None => self.phase_by_run(id).or_else(|| self.list.problem(id).map(|_| Phase::Invalid)),
        }
    }

    pub fn require(&self, id: &str) -> Result<Phase> {
        match self.phase(id) {
            Some(phase) => Ok(phase),
            None => self.project.tasks.require(id).and(Ok(Phase::Invalid)),
        }
    }

    /// The dependencies that are not closed.
    pub fn blockers<'t>(&self, task: &'t Task) -> impl Iterator<Item = &'t str> {
        let is_closed =
            |id: &str| self.list.task(id).and_then(|task| self.own_phase(task)) == Some(Phase::Closed);
        task.depends_on.iter().map(String::as_str).filter(move |id| !is_closed(id))
    }

    /// Ready tasks in queue order. Each is sorted and judged only when it is asked for.
    pub fn ready(&self) -> impl Iterator<Item = &Task> {
        // The list is sorted by id, so a task's place in it breaks a tie.
        let open = self.list.tasks.iter().enumerate().filter(|(_, task)| task.status == Status::Open);
        let mut heap: BinaryHeap<_> = open.map(|(at, task)| Reverse((task.rank(), at))).collect();
        let in_order = std::iter::from_fn(move || heap.pop().map(|Reverse((_, at))| &self.list.tasks[at]));
        in_order.filter(|task| self.phase_of(task) == Phase::Ready)
    }

    /// All that waits to be claimed, in order: finished work, repairs, other queued runs, then ready tasks.
    pub fn candidates(&self) -> impl Iterator<Item = Candidate<'_>> {
        let mut queued: Vec<&Run> =
            self.runs.with(Ownership::Queued).chain(self.runs.with(Ownership::Orphaned)).collect();
        queued.sort_by_key(|run| {
            (run.needs_agent(), run.lane != Lane::Chore, self.place(run).map(|it| it.number))
        });
        queued.into_iter().map(Candidate::Queued).chain(self.ready().map(Candidate::Fresh))
    }
}
