//! Explains a task that has an unfinished run.

use anyhow::Result;

use super::{Suggestion, Why};
use crate::config::Config;
use crate::land::pr_record::PrRecord;
use crate::pr;
use crate::queue::{Board, Candidate, OpenRun, Ownership, Place, stalls};
use crate::run::{Gate, Owner, Parked, Run, RunStatus, Step, Verb};
use crate::sys::tmux::Tmux;

impl Why {
    pub(super) fn explain_run(&mut self, board: &Board, config: &Config, open: &OpenRun) -> Result<()> {
        let run = &open.run;
        let in_pane = run.pane.as_ref().map(|pane| format!(", in pane {}", pane.id)).unwrap_or_default();
        match (open.ownership, run.owner(), run.status()) {
            (Ownership::Parked, _, RunStatus::AtGate(_, parked)) if pr::is_waiting(open) => {
                self.because(run.summary());
                self.reasons.extend(parked.reason.lines().skip(1).map(str::to_owned));
                self.suggest("tick", "look at its pull request now");
                self.suggest("diff ID", "see the change");
                self.suggest("land ID", "push what you have edited in its worktree");
                self.suggest("answer ID TEXT", "ask for changes");
            }
            (Ownership::Parked, _, RunStatus::AtGate(gate, parked)) => self.explain_gate(run, gate, parked),
            (Ownership::Parked, _, RunStatus::NeedsAnswer(parked)) => {
                let verb = run.verb().unwrap_or(Verb::Blocked);
                self.because(format!("it reported `{verb}`: {}", parked.reason));
                self.suggest("answer ID TEXT", "let it go on with your answer");
                self.suggest("retry ID", "run it again without one");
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
                self.suggest("done ID", "close it");
                self.suggest("release ID", "make it ready again");
            }
            (_, Owner::Command { process }, _) => {
                self.because(format!("`crank-claim` runs a command for it, as process {}", process.pid))
            }
            (.., RunStatus::WaitingInPane(waiting)) => {
                self.because(format!("it waits for a person{in_pane}: {}", waiting.reason));
                if let Some(pane) = &run.pane {
                    let verb = if Tmux::current_session().is_some() { "switch-client" } else { "attach" };
                    let command = format!("tmux {verb} -t {}", pane.id);
                    self.next.push(Suggestion { command, does: "go there and answer it" });
                }
                self.suggest("logs ID", "see its output");
            }
            _ => {
                let doing = board.place(run).map_or(run.activity().to_owned(), Place::to_string);
                self.because(match (&run.runner, run.step()) {
                    (Some(name), Step::Start { .. }) => {
                        format!("it waits for runner {name} to take it and set it up{in_pane}")
                    }
                    (Some(name), _) => format!("it is {doing}{in_pane}, with runner {name}"),
                    (None, _) => format!("it is {doing}{in_pane}"),
                });
                self.suggest("logs ID", "see its output");
            }
        }
        if !run.needs_agent() && open.ownership != Ownership::Parked {
            for stall in stalls::find(board.project, &board.runs, &board.merging, config.limits.wedge.0) {
                self.because(stall.to_string());
                self.next.push(Suggestion { command: stall.remedy(), does: "get the landing moving" });
            }
        }
        if !run.is_committed() && PrRecord::is_open(board.project, &run.task_id) {
            self.suggest("cancel ID", "end this run and close its pull request; its work is kept");
        } else if !run.is_committed() && run.is_plan {
            self.suggest("cancel ID", "give it up, and drop its drafts");
        } else if !run.is_committed() {
            self.suggest("cancel ID", "end this run; its work is kept");
        }
        Ok(())
    }

    fn explain_gate(&mut self, run: &Run, gate: &Gate, parked: &Parked) {
        self.because(format!("{gate}: {}", parked.reason));
        if parked.retry {
            self.because("each tick tries again");
        }
        if run.is_plan {
            self.suggest("diff ID", "see its tasks");
            self.suggest("land ID", "open them all");
            return self.suggest("answer ID TEXT", "ask for changes");
        }
        if let Some(lease) = &run.worktree {
            self.because(format!("its work is in {}, on {}", lease.path.display(), lease.branch));
        }
        self.suggest("diff ID", "see the change");
        let does =
            if *gate == Gate::WaitingApproval { "land it" } else { "try again, once the cause is mended" };
        self.suggest("land ID", does);
        self.suggest("answer ID TEXT", "ask for changes");
    }
}
