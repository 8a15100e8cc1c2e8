//! `crank why`: explains a task's phase, and suggests what to do next.

mod run;

use anyhow::Result;
use serde::Serialize;

use super::{evidence::Summary, gaps, status, team};
use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter, WaitReason};
use crate::land::pr_record::{self, PrRecord};
use crate::pr;
use crate::project::BranchTrust;
use crate::queue::{Board, Candidate, Phase, Setback, dependency_cycles, drafts, open_shell};
use crate::run::Lease;
use crate::sys::{clock, git, text};
use crate::task::{Problem, Status, Task};
use crate::words::{State, Supervision};

#[derive(Debug, Serialize)]
pub struct Why {
    pub id: String,
    pub phase: Phase,
    #[serde(skip)]
    pub state: State,
    pub reasons: Vec<String>,
    pub next: Vec<Suggestion>,
    /// That of its unfinished run, or else of its last one.
    #[serde(flatten)]
    pub evidence: Summary,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub command: String,
    pub does: &'static str,
}

impl Suggestion {
    /// Builds a crank command, with `id` in place of the `ID` in `args`.
    pub(super) fn crank(args: &str, id: &str, does: &'static str) -> Suggestion {
        Suggestion { command: format!("crank {}", args.replacen("ID", &text::quoted(id), 1)), does }
    }
}

pub fn why(board: &Board, config: &Config, id: &str) -> Result<Why> {
    let old_id = board.runs.of(id).map_or(id, |open| &open.run.task_id);
    if old_id != id {
        let mut why = why(board, config, old_id)?;
        let renamed = format!("its file was renamed to {id}.md while it ran; the run keeps the old id");
        why.reasons.insert(0, renamed);
        return Ok(why);
    }
    let evidence = board.runs.of(id).map(|open| Summary::of(&open.run)).or_else(|| {
        status::last_run(board, id)
            .filter(|run| !team::is_superseded(board, run))
            .map(|run| Summary::of(&run))
    });
    let phase = board.require(id)?;
    let mut why = Why {
        id: id.to_owned(),
        phase,
        state: board.state_in(id, phase),
        reasons: Vec::new(),
        next: Vec::new(),
        evidence: evidence.unwrap_or_default(),
    };
    let open = board.runs.unexpired(id);
    match (open, board.runs.damage_of(id), board.list.task(id)) {
        (Some(open), ..) => why.explain_run(board, config, open)?,
        (None, Some(damaged), _) => {
            why.because(&damaged.cause);
            why.suggest("retry ID", "start a new run in the same worktree");
        }
        (None, None, Some(task)) => why.explain_file(board, config, task)?,
        (None, None, None) => {
            let problem = board.list.problem(id);
            let message = problem.map(Problem::to_string).unwrap_or_default();
            why.because(format!("{}: {message}", board.project.tasks.path_of_invalid(id).display()));
            if problem.is_some_and(Problem::needs_migration) {
                why.suggest("migrate", "rewrite the old key");
            }
            if problem.is_none_or(|problem| problem.line.is_some()) {
                why.suggest("task edit ID", "fix the file");
            } else {
                why.suggest("task list", "check again after you rename, replace or remove the file");
            }
        }
    }
    why.reasons.extend(open_shell::describe(board.project, id));
    why.explain_pull_request(board);
    why.explain_gaps(board, config);
    Ok(why)
}

/// Lists a waiting task's blockers. It seeks no cycle, which would be quadratic over a long chain of tasks.
pub(super) fn waiting(board: &Board, id: &str) -> Why {
    let reasons =
        dependency_cycles::blockers(board, id).into_iter().map(|id| dependency(board, id)).collect();
    let next = vec![Suggestion::crank("why ID", id, "see what you can do")];
    Why {
        id: id.to_owned(),
        phase: Phase::Waiting,
        state: State::Waiting,
        reasons,
        next,
        evidence: Summary::default(),
    }
}

/// Describes a dependency that is not closed.
fn dependency(board: &Board, id: &str) -> String {
    match board.phase(id) {
        None => format!("it depends on {id}, which does not exist"),
        Some(Phase::Cancelled) => format!("it depends on {id}, which is cancelled and will never finish"),
        Some(phase) => format!("it depends on {id}, which {}", board.state_in(id, phase).predicate()),
    }
}

impl Why {
    fn because(&mut self, reason: impl Into<String>) {
        self.reasons.push(reason.into());
    }

    /// Suggests a crank command for this task.
    fn suggest(&mut self, args: &str, does: &'static str) {
        self.next.push(Suggestion::crank(args, &self.id, does));
    }

    fn explain_file(&mut self, board: &Board, config: &Config, task: &Task) -> Result<()> {
        let history = board.history(&task.id);
        self.reasons = team::reasons(board, &task.id);
        match self.phase {
            Phase::Closed if board.teammates_claim(&task.id).is_some() => {
                self.suggest("diff ID", "see what has landed")
            }
            Phase::Failed if board.team.own_undo(&task.id).is_some() => {
                self.because("you undid its landing, but its file still says that it is closed");
                self.suggest("task reopen ID", "make it ready");
                self.suggest("release ID", "count it as closed");
            }
            _ if board.teammates_claim(&task.id).is_some() => {
                self.suggest("release ID --force", "take it over, if they have abandoned it")
            }
            _ if !self.reasons.is_empty() => self
                .next
                .push(Suggestion { command: "git pull --rebase".to_owned(), does: "update the base branch" }),
            Phase::Ready => self.explain_wait(board, config, Candidate::Fresh(task))?,
            Phase::Waiting => self.explain_dependencies(board, task),
            Phase::Held if task.drafted_by().is_some() => self.explain_draft(board, task),
            Phase::Failed if task.is_plan => {
                self.because(history.failure.map(|failure| failure.reason).unwrap_or_default());
                self.suggest("retry ID", "continue planning from the existing drafts");
                self.suggest("answer ID TEXT", "plan again with your advice");
                self.suggest("cancel ID", "cancel it and delete its drafts");
            }
            Phase::Failed => {
                self.because(history.failure.map(|failure| failure.reason).unwrap_or_default());
                self.suggest("retry ID", "run it again, keeping its work so far");
                if let Some(Lease { path, branch, .. }) = history.worktree {
                    self.because(format!("its work is kept in {}, on {branch}", path.display()));
                    self.suggest("retry ID --fresh", "start over from the base branch");
                    self.suggest("answer ID TEXT", "run it again with your advice");
                    self.suggest("logs ID", "see its output");
                }
                self.suggest("task close ID", "close it without landing");
            }
            Phase::NeedsHuman => {
                match board.setback(task) {
                    Some(Setback::Dropped(dropped)) => {
                        let commit = git::short(&dropped.commit);
                        self.because(format!(
                            "its commit {commit} is no longer on `{}`, so its work is missing there",
                            dropped.base
                        ));
                        self.next.push(Suggestion {
                            command: format!("git cherry-pick {commit}"),
                            does: "bring it back",
                        });
                        self.suggest("task close ID", "count it as done anyway");
                    }
                    Some(Setback::Undone) => {
                        self.because("it was undone, and git has restored an older copy of its file")
                    }
                    None if status::last_run(board, &task.id).is_some_and(|run| board.is_undone(&run)) => {
                        self.because("its commit was undone, so its file says `status: needs_human`")
                    }
                    None => self.because("its file says `status: needs_human`"),
                }
                self.suggest("answer ID TEXT", "run it with your advice");
                self.suggest("retry ID", "run it as it is");
                self.suggest("cancel ID", "mark the task as cancelled");
            }
            _ => {
                if self.phase == Phase::Closed
                    && let Some(failure) = history.failed_continuation()
                {
                    self.because(format!("its follow-up run for a watch failed: {}", failure.reason));
                    self.suggest("retry ID", "run that again, with the same events");
                    self.suggest("logs ID", "see its output");
                    self.suggest("task close ID", "drop those events");
                }
                self.explain_status(board, task);
            }
        }
        Ok(())
    }

    fn explain_draft(&mut self, board: &Board, task: &Task) {
        let plan = drafts::pending_plan(&board.list, task);
        self.because(match plan {
            Some(plan) => format!("it is a draft of the plan {}, and opens when you land the plan", plan.id),
            None => format!("the agent of {} filed it as a draft", task.drafted_by().unwrap_or_default()),
        });
        if task.supervision == Supervision::Unsupervised {
            self.because(format!(
                "it is unsupervised, with priority {}, so a worker will start it as soon as you open it",
                task.priority
            ));
        }
        self.reasons
            .extend(task.commands().map(|(key, command)| format!("its `{key}` is `{}`", command.trim_end())));
        if let Some(plan) = plan {
            return self.next.push(Suggestion::crank("why ID", &plan.id, "see what the plan needs"));
        }
        self.suggest("task show ID", "read it");
        self.suggest("task reopen ID", "open it");
        self.suggest("cancel ID", "reject it");
    }

    fn explain_status(&mut self, board: &Board, task: &Task) {
        self.because(match task.status {
            _ if task.archived => "its file is in .crank/archive/".to_owned(),
            status if self.phase == Phase::Closed && status != Status::Closed => {
                "git restored an old copy of this task, which is already done".to_owned()
            }
            status => format!("its file says `status: {status}`"),
        });
        self.suggest("task reopen ID", "make it ready");
        let Some(run) = status::last_run(board, &task.id) else { return };
        if let Some(commit) = run.landed_commit() {
            if board.is_dropped(&run) {
                return self
                    .because(format!("its commit {} is no longer on the base branch", git::short(commit)));
            }
            self.because(format!("its work landed as {}", git::short(commit)));
            if board.is_undone(&run) {
                self.because("that commit has been undone");
            } else {
                self.suggest("undo ID", "revert that commit");
            }
        }
    }

    fn explain_dependencies(&mut self, board: &Board, task: &Task) {
        for id in board.blockers(task) {
            self.because(dependency(board, id));
            if board.phase(id).is_some() {
                self.next.push(Suggestion::crank("why ID", id, "see what that task needs"));
            }
            self.suggest(&format!("task dep rm ID {}", text::quoted(id)), "remove that dependency");
        }
        if let Some(path) = dependency_cycles::through(board, &task.id) {
            let path = text::abbreviate_list(&path);
            self.because(format!("it is in a dependency cycle through {path}"));
        }
    }

    /// Explains why a ready task or a queued run has not been claimed.
    fn explain_wait(&mut self, board: &Board, config: &Config, candidate: Candidate) -> Result<()> {
        let store = &board.project.store;
        let mut config = config.clone();
        config.runner = store.runner_of_workers()?;
        let config = &config;
        if let Candidate::Queued(run) = candidate
            && let Some(place) = board.place(run)
        {
            self.because(format!("it is {place}"));
            if store.live_workers()?.is_empty() {
                self.because("no worker is running");
                self.suggest("tick", "land the work in the merge queue");
            }
            return Ok(());
        }
        if self.phase == Phase::Queued && store.tasks_with_windows()?.contains(&self.id) {
            self.because("it is waiting in its own window, and will continue automatically");
            let reason = eligibility::wait_reason(board, config, candidate, Starter::WaitingWindow);
            self.reasons.extend(reason.map(|it| it.to_string()));
            return Ok(());
        }
        let reason =
            eligibility::worker_wait_reason(board, config, candidate, board.project.low_disk().as_ref());
        self.reasons.extend(reason.as_ref().map(|it| it.to_string()));
        if let Some(WaitReason::RedBase(red)) = reason {
            self.because(red.output);
            self.suggest("tick", "check the base branch again now");
        }
        if matches!(candidate, Candidate::Queued(run) if run.awaited().is_some() && !run.needs_agent())
            && !self.reasons.is_empty()
        {
            self.because("its work is finished, and will continue automatically after that");
            return Ok(());
        }
        let trust = BranchTrust::load(board.project)?;
        if let Some(blocker) = eligibility::blocker(board, config, &trust, candidate) {
            self.because(blocker.to_string());
        }
        self.suggest("start ID", "run it now in its own window");
        if candidate.mode() == Supervision::Supervised {
            self.because("supervised tasks are started by hand");
        } else if let Some(pause) = store.pause() {
            self.because(format!("the queue is paused: {}", pause.reason));
            self.suggest("resume", "resume the queue");
        } else if store.staying_workers(Supervision::Unsupervised)?.is_empty() {
            self.because("no unsupervised worker is running");
            self.suggest("tmux --mode unsupervised", "start one");
        } else if self.reasons.is_empty() {
            self.because("it is waiting for a free worker");
        }
        Ok(())
    }

    /// Says what the task's worktree lacks, unless its work is under way or done.
    fn explain_gaps(&mut self, board: &Board, config: &Config) {
        let Some(task) = board.list.task(&self.id) else { return };
        self.reasons.extend(task.unread.iter().cloned());
        if self.phase == Phase::Ready {
            self.reasons.extend(gaps::in_base(board.project, config));
        }
        if !self.phase.is_over() && !matches!(self.phase, Phase::Active | Phase::Review) {
            self.reasons.extend(gaps::in_tasks(board.project, config, [task]));
        }
    }

    /// Says when the pull request was last polled, since what is known of it may be stale.
    fn explain_pull_request(&mut self, board: &Board) {
        if !pr::followed(board.project, &board.runs).contains(&self.id) {
            return;
        }
        let poll = pr_record::schedule(board.project, &self.id).status();
        let record = PrRecord::read(board.project, &self.id).ok().flatten();
        if let Some((url, seen)) = record.as_ref().and_then(PrRecord::open_url).zip(poll.seen) {
            let age = clock::age(seen);
            self.because(format!("{url} was open {age} ago; the task closes when it is merged"));
        }
        let Some(error) = poll.last_error else { return };
        let first_line = error.lines().next().unwrap_or_default();
        if !self.reasons.iter().any(|reason| reason.contains(first_line)) {
            self.because(format!("the last poll of its pull request failed: {error}"));
        }
    }
}
