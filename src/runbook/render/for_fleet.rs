//! The parts of a runbook that are about a repository's own crank workers.

use super::{Parts, blocks, fenced, runbook};
use crate::config::Config;
use crate::runbook::answers::{Answers, Stance};
use crate::runbook::locate::Location;
use crate::sys::text;

fn authority(stance: Stance) -> &'static str {
    match stance {
        Stance::EscalateOnly => {
            "You may read, interrupt the fleet, and report. You may launch it at the start of your run, but not \
             again. Change no file, make no commit, and do not nudge, answer, retry or cancel a task."
        }
        Stance::HarnessOnly => {
            "You may launch, pause and resume the fleet; nudge, answer, retry and cancel tasks; edit the task \
             files in `.crank/`; and fix its infrastructure: tools, services and `setup`. Never write or \
             correct a task's work, in its worktree or anywhere else."
        }
        Stance::Autonomous => {
            "You may run every command in this file, and change and commit anything outside the paths \
             under Out of scope. Make the smallest change that lets the fleet continue by itself, and never write in \
             the worktree of an active task."
        }
    }
}

const MISSION: &str = "\
The fleet's mission is to finish every open task in `.crank/` that is marked `supervision: unsupervised`. Supervised \
tasks wait for a person and are not your concern.

Your run is over when one of these happens. Leave the workers as they are, and report.

- **Success:** `crank task list --all` shows every unsupervised task as `closed`, `cancelled` or `held`.
- **Exhaustion:** no unsupervised task is `ready`, `queued` or `active`, and no trigger covers those that are left. \
Put `crank why ID` for each in the report.
- **Failure:** after the launch, the workers are down, stalled or paused, and no trigger covers the cause. Escalate.";

const STATE: &str = "\
Read the fleet's state through these commands. Each takes `--json`, and `ID` is a task's id.

- `crank tend`, on each poll: one of `workers-down`, `stalled`, `needs-attention`, `working` and `idle`.
- `crank status`, on each poll: each run's state, liveness and gate. `unknown` means no evidence, not that all is well.
- `crank task list`, on each poll: the phase of each task file in `.crank/`.
- `crank why ID`: why a task is not moving, and how to fix that.
- `crank logs ID` and `crank events`: what an agent did, and what has happened.

`git log --stat` shows what has landed: those commits have a `Crank-Task` trailer.";

fn how_to(stance: Stance) -> String {
    let commands = "`crank nudge ID TEXT` sends a message to a running agent, `crank answer ID TEXT` replies to one that asked, \
        `crank retry ID` runs a failed task again, `crank cancel ID` stops a run, and `crank resume` lifts a \
        pause. Never lift a pause that a person set. Commit each change of yours at once and by path: \
        uncommitted changes can hold up a landing.";
    blocks(&[
        "crank itself restarts dead and hung agents, waits out usage limits and repairs conflicts. Give it \
         time to do so, and never kill an agent or type into its pane.",
        "To interrupt the fleet, run `crank pause`: running tasks finish, and no more are claimed. If a running task \
         is doing damage, run `crank stop --now`, which keeps its work.",
        if stance == Stance::EscalateOnly { "" } else { commands },
    ])
}

fn launch(session: &str) -> String {
    blocks(&[
        &format!(
            "The workers run in the tmux session `{session}`; `crank tend` finds them wherever they are."
        ),
        &format!(
            "- **If they are running, attach:** watch with the commands above. (A person attaches with \
             `tmux attach -t {session}`.)\n\
             - **If they are not, launch them,** unless no unsupervised task is left to do: then just report. First run \
             `crank doctor`, and escalate on a `fail`. Within a minute of launching, check that a task is `active`."
        ),
        "The command adds a worker only if one is missing, so it is safe to repeat:",
        &fenced("crank tmux --mode unsupervised --detach"),
    ])
}

pub fn for_fleet(
    location: &Location,
    session: &str,
    config: &Config,
    guides: &[String],
    answers: &Answers,
) -> String {
    let gate = match config.check.as_deref().map(text::sanitize_line) {
        Some(check) => &format!("Work lands only when the check passes: `{check}`."),
        None => "No `check` is configured, so an agent's finished work waits in `review` for a person.",
    };
    let parts = Parts {
        location,
        title: "the crank fleet",
        subject: "the fleet",
        role: "You supervise this repository's crank workers, the fleet. Each worker takes a task from `.crank/`, \
               runs an agent on it in a git worktree, checks the result and lands it. You operate the harness (the \
               workers and their tools), and you do not do the tasks.",
        authority: authority(answers.stance),
        guides,
        mission: MISSION,
        state: STATE,
        how_to: &how_to(answers.stance),
        limits: &format!(
            "{gate} Never weaken a check, and leave `crank land`, `crank undo`, `crank done` and `crank task close` \
             to others: accepting work is not your job."
        ),
        other_budgets: "",
        launch: &launch(session),
    };
    runbook(&parts, answers)
}
