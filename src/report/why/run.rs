//! Explains a task that has an unfinished run.

use anyhow::Result;

use super::{Suggestion, Why};
use crate::config::Config;
use crate::land::pr_record::PrRecord;
use crate::pr;
use crate::queue::{Board, Candidate, OpenRun, Ownership, stalls};
use crate::run::{Gate, Owner, Parked, Run, RunStatus, Step, Verb};
use crate::sys::tmux::Tmux;
use crate::words::State;

/// Says what the worker of a running task is doing.
fn activity(run: &Run, state: State) -> String {
    let agent = run.agent_name().unwrap_or("its command");
    let attempt = match run.attempts.len() {
        number @ 2.. => format!(" (attempt {number})"),
        _ => String::new(),
    };
    match (state, run.step()) {
        (_, Step::Start { .. }) => "its worktree is being set up".to_owned(),
        (State::Hung, _) => format!("{agent} has been silent for too long (see `wedge` under [limits])"),
        (State::Unknown, _) => format!("{agent} has shown no recent activity"),
        (State::Checking, _) => "its work is being checked".to_owned(),
        (State::Landing, _) => "its work is being merged".to_owned(),
        (State::Reviewing, _) => format!("{agent} is reviewing its work"),
        (State::Repairing, _) => format!("{agent} is bringing its branch up to date{attempt}"),
        _ => format!("{agent} is running{attempt}"),
    }
}

impl Why {
    pub(super) fn explain_run(&mut self, board: &Board, config: &Config, open: &OpenRun) -> Result<()> {
        let run = &open.run;
        let in_pane = run.pane.as_ref().map(|pane| format!(", in pane {}", pane.id)).unwrap_or_default();
        match (open.ownership, run.owner(), run.status()) {
            (Ownership::Parked, _, RunStatus::AtGate(_, parked)) if pr::is_waiting(open) => {
                self.reasons.extend(parked.reason.lines().map(str::to_owned));
                self.suggest("tick", "poll its pull request now");
                self.suggest("diff ID", "see the change");
                self.suggest("land ID", "push your edits from its worktree");
                self.suggest("answer ID TEXT", "ask for changes");
            }
            (Ownership::Parked, _, RunStatus::AtGate(gate, parked)) => self.explain_gate(run, gate, parked),
            (Ownership::Parked, _, RunStatus::NeedsAnswer(parked)) => {
                self.because(&parked.reason);
                self.suggest("answer ID TEXT", "continue with your answer");
                self.suggest("retry ID", "run it again without an answer");
            }
            (Ownership::Queued | Ownership::Orphaned, ..) => {
                if open.ownership == Ownership::Orphaned {
                    self.because("its worker died, but no work was lost");
                }
                if let Some(repair) = run.repair() {
                    self.because(format!("its branch needs a repair: {}", repair.cause));
                }
                self.explain_wait(board, config, Candidate::Queued(run))?;
            }
            (_, Owner::Shell | Owner::Pid { .. }, _) => {
                self.because(format!("it was claimed from a shell at {}", run.created.local("%F %H:%M")));
                self.suggest("done ID", "close it");
                self.suggest("release ID", "make it ready again");
            }
            (_, Owner::Command { process }, _) => {
                self.because(format!("`crank-claim` is running a command for it, as process {}", process.pid))
            }
            (.., RunStatus::WaitingInPane(waiting)) => {
                self.because(format!("its agent is waiting for you{in_pane}: {}", waiting.reason));
                if let Some(pane) = &run.pane {
                    let verb = if Tmux::current_session().is_some() { "switch-client" } else { "attach" };
                    let command = format!("tmux {verb} -t {}", pane.id);
                    self.next.push(Suggestion { command, does: "go to the pane and answer there" });
                }
                self.suggest("logs ID", "see its output");
            }
            _ => {
                let on_runner =
                    run.runner.as_ref().map(|name| format!(", on runner {name}")).unwrap_or_default();
                self.because(match (&run.runner, run.step(), board.place(run)) {
                    (Some(name), Step::Start { .. }, _) => {
                        format!("it is waiting for runner {name} to accept it and set it up{in_pane}")
                    }
                    (.., Some(place)) => format!("it is {place}{in_pane}{on_runner}"),
                    _ => format!("{}{in_pane}{on_runner}", activity(run, self.state)),
                });
                if let (Step::Running, Some(Verb::Working), Some(note)) = (run.step(), run.verb(), run.note())
                {
                    self.because(format!("its last report: {note}"));
                }
                self.suggest("logs ID", "see its output");
            }
        }
        if !run.needs_agent() && open.ownership != Ownership::Parked {
            for stall in stalls::find(board.project, &board.runs, &board.merging, config.limits.wedge.0) {
                self.because(stall.to_string());
                self.next.push(Suggestion { command: stall.remedy(), does: "unblock the landing" });
            }
        }
        if !run.is_committed() && PrRecord::is_open(board.project, &run.task_id) {
            self.suggest("cancel ID", "stop this run and close its pull request; its work is kept");
        } else if !run.is_committed() && run.is_plan {
            self.suggest("cancel ID", "cancel it and delete its drafts");
        } else if !run.is_committed() {
            self.suggest("cancel ID", "stop this run; its work is kept");
        }
        Ok(())
    }

    fn explain_gate(&mut self, run: &Run, gate: &Gate, parked: &Parked) {
        self.because(&parked.reason);
        if parked.retry {
            self.because("crank retries this periodically");
        }
        if run.is_plan {
            self.suggest("diff ID", "see its tasks");
            self.suggest("land ID", "approve the plan and open its tasks");
            return self.suggest("answer ID TEXT", "ask for changes");
        }
        if let Some(lease) = &run.worktree {
            self.because(format!("its work is in {}, on {}", lease.path.display(), lease.branch));
        }
        self.suggest("diff ID", "see the change");
        let does =
            if *gate == Gate::WaitingApproval { "land it" } else { "try again after you fix the cause" };
        self.suggest("land ID", does);
        self.suggest("answer ID TEXT", "ask for changes");
    }
}
