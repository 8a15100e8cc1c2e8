//! `crank why`: for every phase, the cause and the way out.

use anyhow::Result;
use serde::Serialize;

use super::{cycles, status};
use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter};
use crate::land::pr_record::{self, PrRecord};
use crate::pr;
use crate::project::BranchTrust;
use crate::queue::{Board, Candidate, OpenRun, Ownership, Phase};
use crate::run::{Gate, Owner, Parked, Run, RunStatus, Verb};
use crate::sys::{clock, git, text, tmux::Tmux};
use crate::task::{Problem, Status, Task};
use crate::words::Supervision;

#[derive(Debug, Serialize)]
pub struct Why {
    pub id: String,
    pub phase: Phase,
    pub reasons: Vec<String>,
    pub next: Vec<Suggestion>,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub command: String,
    pub does: &'static str,
}

pub fn why(board: &Board, config: &Config, id: &str) -> Result<Why> {
    let old_id = board.id_of_run(id);
    if old_id != id {
        let mut why = why(board, config, old_id)?;
        why.reasons
            .insert(0, format!("its file was renamed to {id}.md while it ran; the run keeps the old id"));
        return Ok(why);
    }
    let mut why = Why { id: id.to_owned(), phase: board.require(id)?, reasons: Vec::new(), next: Vec::new() };
    let open = board.runs.of(id).filter(|open| open.ownership != Ownership::ClaimExpired);
    match (open, board.runs.damage_of(id), board.list.task(id)) {
        (Some(open), ..) => why.explain_run(board, config, open)?,
        (None, Some(damaged), _) => {
            why.because(&damaged.cause);
            why.offer("retry ID", "set that run aside and start again; its worktree is kept");
        }
        (None, None, Some(task)) => why.explain_file(board, config, task)?,
        (None, None, None) => {
            let problem = board.list.problem(id).map(ToString::to_string).unwrap_or_default();
            why.because(format!("{}: {problem}", board.project.tasks.path_of_invalid(id).display()));
            if board.list.problem(id).is_some_and(Problem::needs_migration) {
                why.offer("migrate", "rewrite the old key");
            }
            if board.list.problem(id).is_none_or(|problem| problem.line.is_some()) {
                why.offer("task edit ID", "fix the file");
            } else {
                why.offer("task list", "look again, once the file is renamed, replaced or removed");
            }
        }
    }
    why.explain_pull_request(board);
    Ok(why)
}

/// One dependency that is not closed, in a sentence.
pub fn dependency(id: &str, phase: Option<Phase>) -> String {
    match phase {
        None => format!("it depends on {id}, which does not exist"),
        Some(Phase::Cancelled) => format!("it depends on {id}, which is cancelled and so will never close"),
        Some(phase) => format!("it depends on {id}, which is {phase}"),
    }
}

impl Why {
    fn because(&mut self, reason: impl Into<String>) {
        self.reasons.push(reason.into());
    }

    /// `ID` in `command` stands for this task's id.
    fn offer(&mut self, command: &str, does: &'static str) {
        self.next.push(Suggestion {
            command: format!("crank {}", command.replacen("ID", &text::quoted(&self.id), 1)),
            does,
        });
    }

    fn explain_file(&mut self, board: &Board, config: &Config, task: &Task) -> Result<()> {
        let past = board.history(&task.id);
        match self.phase {
            Phase::Ready => self.explain_wait(board, config, Candidate::Fresh(task))?,
            Phase::Waiting => self.explain_dependencies(board, task),
            Phase::Failed => {
                self.because(past.failure.map(|failure| failure.reason).unwrap_or_default());
                self.offer("retry ID", "run it again, from what it has done so far");
                if let Some(workspace) = past.worktree {
                    self.because(format!(
                        "its work is kept in {}, on {}",
                        workspace.path.display(),
                        workspace.branch
                    ));
                    self.offer("retry ID --fresh", "run it again from the base");
                    self.offer("answer ID TEXT", "run it again with your advice");
                    self.offer("logs ID", "see its output");
                }
                self.offer("task close ID", "give it up");
            }
            Phase::NeedsHuman => {
                self.because("its file says `status: needs_human`");
                self.offer("answer ID TEXT", "run it with your advice");
                self.offer("retry ID", "run it as it is");
                self.offer("cancel ID", "give it up");
            }
            _ => {
                if let Some(failure) = past.failed_continuation().filter(|_| self.phase == Phase::Closed) {
                    self.because(format!("its continuation for a watch has failed: {}", failure.reason));
                    self.offer("retry ID", "run that again, with the same events");
                    self.offer("logs ID", "see its output");
                    self.offer("task close ID", "give that up");
                }
                self.explain_status(board, task);
            }
        }
        Ok(())
    }

    fn explain_status(&mut self, board: &Board, task: &Task) {
        self.because(match task.status {
            _ if task.archived => "its file is in .crank/archive/".to_owned(),
            status if self.phase == Phase::Closed && status != Status::Closed => {
                "crank has closed this very text before; a reset or a switch of branch has brought back the old copy".to_owned()
            }
            status => format!("its file says `status: {status}`"),
        });
        self.offer("task reopen ID", "make it ready");
        if let Some(commit) = status::last_run(board, &task.id).as_ref().and_then(Run::landed_commit) {
            self.because(format!("its work landed as {}", git::short(commit)));
            let past = board.history(&task.id);
            if past.last_run.is_some_and(|run| past.undone_runs.contains(&run)) {
                self.because("that commit has been undone");
            } else {
                self.offer("undo ID", "revert that commit");
            }
        }
    }

    fn explain_dependencies(&mut self, board: &Board, task: &Task) {
        for id in board.blockers(task) {
            let phase = board.phase(id);
            self.because(dependency(id, phase));
            if phase.is_some() {
                self.next.push(Suggestion {
                    command: format!("crank why {}", text::quoted(id)),
                    does: "see what that one needs",
                });
            }
            self.offer(&format!("task dep rm ID {}", text::quoted(id)), "go on without it");
        }
        if let Some(path) = cycles::through(board, &task.id) {
            self.because(format!(
                "it is in a cycle of dependencies, through {}",
                text::abbreviate_list(&path)
            ));
        }
    }

    /// Why a ready task or a queued run has not been taken.
    fn explain_wait(&mut self, board: &Board, config: &Config, candidate: Candidate) -> Result<()> {
        let state = &board.project.store;
        let wait_reason =
            |starter| eligibility::wait_reason(board, config, candidate, starter).map(|it| it.to_string());
        if self.phase == Phase::Queued && state.tasks_with_windows()?.contains(&self.id) {
            self.because("it waits its turn in a window of its own, and goes on by itself");
            self.reasons.extend(wait_reason(Starter::WaitingWindow));
            return Ok(());
        }
        self.reasons.extend(wait_reason(Starter::Worker));
        if let Some(blocker) =
            eligibility::blocker(board, config, &BranchTrust::load(board.project)?, candidate)
        {
            self.because(blocker.to_string());
        }
        self.offer("start ID", "run it now, in a window of its own");
        if candidate.mode() == Supervision::Supervised {
            self.because("it is supervised, so it waits until a person picks it");
        } else if let Some(pause) = state.pause() {
            self.because(format!("claiming is paused: {}", pause.reason));
            self.offer("resume", "end the pause");
        } else if state.staying_workers(Supervision::Unsupervised)?.is_empty() {
            self.because("no unsupervised worker is running");
            self.offer("tmux --mode unsupervised", "start one");
        } else if self.reasons.is_empty() {
            self.because("it waits for a free worker");
        }
        Ok(())
    }

    fn explain_run(&mut self, board: &Board, config: &Config, open: &OpenRun) -> Result<()> {
        let run = &open.run;
        let place = run.pane.as_ref().map(|pane| format!(", in pane {}", pane.id)).unwrap_or_default();
        match (open.ownership, run.owner(), run.status()) {
            (Ownership::Parked, _, RunStatus::AtGate(_, parked)) if pr::is_waiting(open) => {
                self.explain_wait_at_pull_request(run, parked)
            }
            (Ownership::Parked, _, RunStatus::AtGate(gate, parked)) => self.explain_gate(run, gate, parked),
            (Ownership::Parked, _, RunStatus::NeedsAnswer(parked)) => {
                self.because(format!(
                    "it reported `{}`: {}",
                    run.verb().unwrap_or(Verb::Blocked),
                    parked.reason
                ));
                self.offer("answer ID TEXT", "let it go on with your answer");
                self.offer("retry ID", "run it again without one");
            }
            (Ownership::Queued | Ownership::Orphaned, ..) => {
                if open.ownership == Ownership::Orphaned {
                    self.because("its worker has died; nothing is lost");
                }
                if let Some(repair) = run.repair() {
                    self.because(format!("its branch needs a repair: {}", repair.cause));
                }
                self.explain_wait(board, config, Candidate::Queued(run))?;
            }
            (_, Owner::Shell | Owner::Pid { .. }, _) => {
                self.because(format!("it was claimed from a shell at {}", run.created.local("%F %H:%M")));
                self.offer("done ID", "close it");
                self.offer("release ID", "make it ready again");
            }
            (_, Owner::Command { process }, _) => {
                self.because(format!("`crank-claim` runs a command for it, as process {}", process.pid))
            }
            (.., RunStatus::WaitingInPane(waiting)) => {
                self.because(format!("it waits for a person{place}: {}", waiting.reason));
                if let Some(pane) = &run.pane {
                    let verb = if Tmux::current_session().is_some() { "switch-client" } else { "attach" };
                    let command = format!("tmux {verb} -t {}", pane.id);
                    self.next.push(Suggestion { command, does: "go there and answer it" });
                }
                self.offer("logs ID", "see its output");
            }
            _ => {
                self.because(format!("it is {}{place}", run.activity()));
                self.offer("logs ID", "see its output");
            }
        }
        if !run.is_committed() {
            let does = match PrRecord::is_open(board.project, &run.task_id) {
                true => "end this run and close its pull request; its work is kept",
                false => "end this run; its work is kept",
            };
            self.offer("cancel ID", does);
        }
        Ok(())
    }

    fn explain_wait_at_pull_request(&mut self, run: &Run, parked: &Parked) {
        self.because(run.summary());
        self.reasons.extend(parked.reason.lines().skip(1).map(str::to_owned));
        self.offer("tick", "look at its pull request now");
        self.offer("diff ID", "see the change");
        self.offer("land ID", "push what you have edited in its worktree");
        self.offer("answer ID TEXT", "ask for changes");
    }

    /// What is said of a pull request is only as fresh as the last look at it.
    fn explain_pull_request(&mut self, board: &Board) {
        let (project, id) = (board.project, self.id.clone());
        if !pr::followed(project, &board.runs).contains(&id) {
            return;
        }
        let standing = pr_record::schedule(project, &id).status();
        let record = PrRecord::read(project, &id).ok().flatten();
        if let Some((url, seen)) = record.as_ref().and_then(PrRecord::open_url).zip(standing.seen) {
            self.because(format!(
                "{url} was open {} ago; the task closes when it is merged",
                clock::age(seen)
            ));
        }
        let is_said = |error: &String| {
            self.reasons.iter().any(|it| it.contains(error.lines().next().unwrap_or_default()))
        };
        if let Some(error) = standing.last_error.filter(|error| !is_said(error)) {
            self.because(format!("the last look at its pull request failed: {error}"));
        }
    }

    fn explain_gate(&mut self, run: &Run, gate: &Gate, parked: &Parked) {
        self.because(format!("{gate}: {}", parked.reason));
        if parked.retry {
            self.because("each tick tries again");
        }
        if let Some(lease) = &run.worktree {
            self.because(format!("its work is in {}, on {}", lease.path.display(), lease.branch));
        }
        self.offer("diff ID", "see the change");
        let does =
            if *gate == Gate::WaitingApproval { "land it" } else { "try again, once the cause is mended" };
        self.offer("land ID", does);
        self.offer("answer ID TEXT", "ask for changes");
    }
}
