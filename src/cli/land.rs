//! `crank land`: approves a task that waits for review, and lands it.

use anyhow::Result;

use super::{TaskIds, ids, require_person};
use crate::config::Config;
use crate::dispatch;
use crate::error::{Exit, usage};
use crate::project::Project;
use crate::queue::{Board, Phase, open_shell};
use crate::run::{Awaited, Bucket, Gate, Outcome, Role, RunStatus, Step};
use crate::runner::Host;
use crate::steps;
use crate::sys::{console, encoding::Encoding, files, process, text};
use crate::tick::{self, Ticker};
use crate::worktree::message;

#[derive(clap::Args, Debug)]
pub struct LandArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Use this commit message
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Edit the commit message first, in $VISUAL or $EDITOR
    #[arg(long, short)]
    edit: bool,
}

/// Starts ticks while it waits, since the work ahead in the merge queue may have no worker.
struct Lander<'p> {
    project: &'p Project,
    ticker: Ticker,
}

impl Host for Lander<'_> {
    fn on_idle(&self, config: &Config) {
        self.ticker.poll(self.project, config);
    }
}

/// Everything from this line on is dropped, so that a message may have lines that start with `#`.
const SCISSORS: &str = "# ------------------------ >8 ------------------------";

/// Has the user edit `given`, or else the message that the commit would get.
fn edit_message(project: &Project, id: &str, given: Option<String>) -> Result<String> {
    let board = Board::load(project)?;
    let Some(open) = board.runs.of(id).filter(|open| steps::can_be_approved(open.ownership, &open.run))
    else {
        return Err(board.refusal(id, "land"));
    };
    let proposed = match given {
        Some(given) => format!("{}\n", given.trim_end()),
        None => message::candidates(&project.git(), &open.run)?.swap_remove(0).text(),
    };
    let dir = tempfile::tempdir()?;
    // Editors know a commit message by this name.
    let file = dir.path().join("COMMIT_EDITMSG");
    let help = "# Everything above that line is the commit message. An empty message cancels the landing.";
    files::write(&file, format!("{proposed}\n{SCISSORS}\n{help}\n"))?;
    process::edit(&file)?;
    let (_, edited) =
        Encoding::decode(&files::read(&file)?.unwrap_or_default()).map_err(|it| it.in_file(&file))?;
    Ok(edited.split(SCISSORS).next().unwrap_or_default().to_owned())
}

pub fn run(project: &Project, args: LandArgs) -> Result<()> {
    require_person("land")?;
    let ids = args.tasks.list(project);
    if args.message.is_some() {
        ids::require_one(&ids, "--message")?;
    }
    ids::each(&ids, |id| land(project, id, &args))
}

fn land(project: &Project, id: &str, args: &LandArgs) -> Result<()> {
    open_shell::require_none(project, id)?;
    let given = args.message.clone();
    if (args.edit || given.is_some()) && project.tasks.task(id).is_ok_and(|task| task.is_plan) {
        return Err(usage(
            format!("{id} is a plan, and landing a plan makes no commit"),
            "run the command without a message",
        ));
    }
    let message = if args.edit { Some(edit_message(project, id, given)?) } else { given };
    if message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        return Err(usage(
            format!("the commit message is empty, so {id} has not landed"),
            "write a message, or omit the flag to use the agent's",
        ));
    }
    text::require_short("commit message", message.as_deref().unwrap_or_default())?;
    let run = steps::approve(project, id, message, &Lander { project, ticker: Ticker::default() })?;
    if matches!(run.step(), Step::PullRequest { .. }) {
        return land_by_pull_request(project, &run.task_id);
    }
    if let Some(Awaited::Runner(wait)) = run.awaited() {
        let hint = "the next worker or `crank tick` will continue it";
        return Err(Exit::Refused.because(format!("{id} has not landed: {wait}"), hint));
    }
    match (run.bucket, run.outcome()) {
        (_, Some(Outcome::Closed)) => Ok(()),
        (Bucket::Queued, _) if run.needs_agent() => {
            let then = if run.repair().is_some() {
                "it will land after the repair"
            } else if run.role() == Role::Review {
                "the reviewer agent sees it first"
            } else {
                "a hook, a finding or the check rejected it, so it went back to its agent"
            };
            console::say(&format!("{}; {then}", dispatch::dispatch(project, &run)?));
            Ok(())
        }
        (Bucket::Queued, _) if run.awaited() == Some(&Awaited::GreenBase) => Err(Exit::Refused.because(
            format!("{id} has not landed: the check also fails on the base branch"),
            "once you fix that, the next worker or `crank tick` will land it",
        )),
        (bucket, _) => {
            let exit = if bucket == Bucket::Active { Exit::Refused } else { Exit::Failure };
            // Another `crank land` approves these reasons or has to deal with them, so they are printed whole.
            let reasons = match run.status() {
                RunStatus::AtGate(Gate::WaitingApproval | Gate::Blocked, parked) => {
                    format!(": {}", parked.reason)
                }
                _ => String::new(),
            };
            Err(exit.because(
                format!("{id} has not landed{reasons}"),
                format!("run `crank why {id}` to see what you can do"),
            ))
        }
    }
}

/// Pushes any edits. The pull request's reviews decide whether it merges.
fn land_by_pull_request(project: &Project, id: &str) -> Result<()> {
    tick::poll_pull_request(project, id)?;
    let board = Board::load(project)?;
    let status = match (board.runs.of(id), board.require(id)?) {
        (_, Phase::Closed) => return Ok(()),
        (Some(open), _) => open.run.summary(),
        (None, phase) => format!("it {}", board.state_in(id, phase).predicate()),
    };
    Err(Exit::Refused
        .because(format!("{id} has not landed: {status}"), "it will land when its pull request is merged"))
}
