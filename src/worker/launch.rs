//! Opens worker windows, for `crank tmux` and `crank start`.

use std::process::{Command, Stdio};

use anyhow::Result;

use super::{preflight, require_workplace};
use crate::agent;
use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter};
use crate::dispatch::{self, StartOptions};
use crate::project::Project;
use crate::queue::{Board, Candidate, LockedBoard, recover};
use crate::store::LockName;
use crate::sys::env;
use crate::sys::process::{self, Probe};
use crate::sys::tmux::{self, Pane, Tmux, launch};
use crate::team::{self, When};
use crate::words::Supervision;

pub struct Scaled {
    pub added: usize,
    pub running: usize,
    /// The id of the repository's session, unless all its workers run elsewhere or have drained already.
    pub session: Option<String>,
    /// The pane of one of these workers in that session, which may hold other windows too.
    pub pane: Option<String>,
}

/// Adds the workers that are missing from `count`, in the repository's session. Each runner has its own count.
pub fn scale_up(
    project: &Project,
    mode: Supervision,
    runner: Option<&str>,
    count: usize,
    drain: bool,
) -> Result<Scaled> {
    tmux::require()?;
    preflight(project, mode, runner)?;
    // The lock is held until the new workers have registered, so that two callers do not both add them.
    let _launch = project.store.lock(LockName::Launch)?;
    recover::all(project)?;
    let present =
        project.store.staying_workers(mode)?.iter().filter(|it| it.runner.as_deref() == runner).count();
    let flags = [
        Some(format!("--mode={mode}")),
        drain.then(|| "--drain".into()),
        runner.map(|it| format!("--runner={it}")),
    ];
    let args: Vec<&str> = flags.iter().flatten().map(String::as_str).collect();
    let open = |_| dispatch::open_worker(project, &args, None, "starting");
    let opened: Vec<_> = (present..count).map(open).collect::<Result<_>>()?;
    let added = opened.len();
    opened.into_iter().try_for_each(|worker| worker.wait().map(drop))?;
    let session = launch::find_session(&Tmux::default(), &project.paths.fingerprint())?;
    let is_there = |pane: &Pane| pane.format("#{session_id}").ok() == session && pane.exists() == Probe::Yes;
    let workers = project.store.staying_workers(mode)?;
    let pane = workers.into_iter().filter_map(|worker| worker.pane).find(is_there).map(|pane| pane.id);
    Ok(Scaled { added, running: present + added, session, pane })
}

/// Fails if the agent for this candidate cannot be started.
pub(super) fn require_agent(
    board: &Board,
    config: &Config,
    candidate: Candidate,
    wanted: Option<&str>,
) -> Result<()> {
    match wanted {
        Some(name) => agent::choose(config, &board.project.home, Some(name)).map(drop),
        None => eligibility::agent_for(board, config, candidate, &[]).map(drop),
    }
}

/// Returns a command for `crank-pick`, which prints the chosen id to a pipe.
pub fn picker(project: &Project, message: Option<&str>) -> Command {
    let mut command = process::command(env::binary("crank-pick"));
    command.current_dir(&project.home).stdout(Stdio::piped());
    command.args(message.map(|message| format!("--message={message}")));
    command
}

/// Starts the task in a new window, and returns once it is running.
pub fn start(project: &Project, id: &str, options: &StartOptions) -> Result<Pane> {
    let config = project.config()?.for_start(options.parallel).with_runner(options.runner.as_deref())?;
    team::poll(project, &config, When::Now)?;
    require_workplace(project, &config, &project.base(&config)?)?;
    let agent = options.agent.as_deref();
    let board = Board::load(project)?;
    require_agent(&board, &config, eligibility::require(&board, &config, id, Starter::NewWindow)?, agent)?;
    project.git().require_identity()?;
    dispatch::start(project, id, options)
}

/// Opens a window that starts the task once a slot is free. Returns a sentence that says what it waits for.
pub fn queue(project: &Project, id: &str) -> Result<String> {
    let config = project.config()?.for_start(true);
    let board = LockedBoard::lock(project)?;
    let candidate = eligibility::require(&board, &config, id, Starter::NewWindow)?;
    require_agent(&board, &config, candidate, None)?;
    let run = board.queue_supervised(candidate)?;
    drop(board);
    dispatch::dispatch_to_window(project, &run)
}
