//! What opens worker windows: `crank tmux` and `crank start`.

use std::process::{Command, Stdio};

use anyhow::Result;

use super::preflight;
use crate::{
    agent,
    config::Config,
    fleet::why,
    queue::{Board, Candidate, Project, recover, staffing},
    run::LockName,
    sys::{
        env, launch,
        process::{self, Seen},
        tmux::{self, Pane, Tmux},
    },
    words::Supervision,
};

pub struct Staffed {
    pub added: usize,
    pub running: usize,
    /// The id of the repository's session, unless all its workers run elsewhere or have drained already.
    pub session: Option<String>,
    /// The pane of one of these workers in that session, which may hold other windows too.
    pub pane: Option<String>,
}

/// Adds the workers that are missing from `count`, in the repository's session.
pub fn staff_up(project: &Project, mode: Supervision, count: usize, drain: bool) -> Result<Staffed> {
    tmux::require()?;
    preflight(project, mode)?;
    // Held until the new workers have registered, so that two callers do not both add them.
    let _launch = project.state.lock(LockName::Launch)?;
    recover::all(project)?;
    let present = project.state.staying_workers(mode)?.len();
    let mode_flag = format!("--mode={mode}");
    let args: Vec<&str> = [mode_flag.as_str()].into_iter().chain(drain.then_some("--drain")).collect();
    let opened: Vec<_> = (present..count)
        .map(|_| staffing::open_worker(project, &args, None, "starting"))
        .collect::<Result<_>>()?;
    let added = opened.into_iter().map(staffing::Pending::wait).collect::<Result<Vec<_>>>()?.len();
    let session = launch::find_session(&Tmux::default(), &project.location.fingerprint())?;
    let is_there = |pane: &Pane| pane.show("#{session_id}").ok() == session && pane.exists() == Seen::Yes;
    let workers = project.state.staying_workers(mode)?;
    let pane = workers.into_iter().filter_map(|worker| worker.pane).find(is_there).map(|pane| pane.id);
    Ok(Staffed { added, running: present + added, session, pane })
}

/// Fails if the agent that would do this candidate cannot be started.
pub(super) fn require_agent(
    board: &Board,
    config: &Config,
    candidate: Candidate,
    wanted: Option<&str>,
) -> Result<()> {
    match wanted {
        Some(name) => agent::choose(config, &board.project.home, Some(name)).map(drop),
        None => why::agent_for(board, config, candidate).transpose().map(drop),
    }
}

/// `crank-pick`, with the chosen id on a pipe.
pub fn picker(project: &Project, message: Option<&str>) -> Command {
    let mut command = process::command(env::binary("crank-pick"));
    command.current_dir(&project.home).stdout(Stdio::piped());
    command.args(message.map(|message| format!("--message={message}")));
    command
}

/// `crank start`: returns once the task is running.
pub fn start(project: &Project, id: &str, agent: Option<&str>) -> Result<Pane> {
    let (config, board) = (project.config()?, Board::look(project)?);
    require_agent(&board, &config, board.chosen_for_window(id, &config.limits)?, agent)?;
    project.git().require_identity()?;
    staffing::start(project, id, agent)
}
