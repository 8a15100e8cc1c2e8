//! Opening tmux windows for workers.

pub mod eligibility;
pub mod panes;

use std::{path::Path, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::{self, Exit, failure, refused};
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::run::{Bucket, Run};
use crate::store::LockName;
use crate::sys::tmux::launch::{Launch, Session};
use crate::sys::tmux::{Pane, Tmux};
use crate::sys::{clock, console, env, files, process::Probe, text};
use crate::words::Supervision;

/// How often to make sure that a window which has not replied yet is still there.
const PANE_INTERVAL: Duration = Duration::from_millis(500);

/// What a worker in a new window tells the command that opened it.
#[derive(Debug, Serialize, Deserialize)]
pub enum StartupStatus {
    Running,
    /// It runs its task once this obstacle is gone.
    Waiting {
        obstacle: String,
    },
    Failed {
        refused: bool,
        message: String,
        hint: String,
    },
}

impl StartupStatus {
    pub fn of(error: &anyhow::Error) -> StartupStatus {
        let hint = error::hint(error).unwrap_or_default().to_owned();
        StartupStatus::Failed {
            refused: Exit::of(error) == Exit::Refused,
            message: format!("{error:#}"),
            hint,
        }
    }

    pub fn send(&self, file: &Path) -> Result<()> {
        files::write_json(file, self)
    }
}

/// Opens a window for `crank worker ARGS`, in `session` or else the repository's own.
/// The caller holds the launch lock if `session` is `None`.
pub fn open_worker(
    project: &Project,
    args: &[&str],
    session: Option<&str>,
    name: &str,
) -> Result<StartingWorker> {
    let reply = env::crank_home()?.join("launch").join(format!("{}.reply", text::random_name(12)));
    let crank = env::binary("crank");
    let argv = [&[&*crank.to_string_lossy(), "worker", "--reply", &reply.to_string_lossy()], args]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect();

    let own_session =
        Session::OfRepository { name: &project.name(), fingerprint: &project.paths.fingerprint() };
    let pane = Launch::new(&project.home, argv).open(
        &Tmux::default(),
        &session.map_or(own_session, Session::Existing),
        name,
    )?;
    Ok(StartingWorker { pane, reply })
}

/// A window whose worker has not said yet whether it runs.
pub struct StartingWorker {
    pane: Pane,
    reply: std::path::PathBuf,
}

impl StartingWorker {
    pub fn wait(self) -> Result<Pane> {
        Ok(self.answer()?.0)
    }

    /// Waits for the worker's reply, and returns its pane and what it waits for, if anything.
    fn answer(self) -> Result<(Pane, Option<String>)> {
        let read = || files::read_json::<StartupStatus>(&self.reply).ok().flatten();
        let reply = loop {
            match clock::poll_until(PANE_INTERVAL, read) {
                None if self.pane.format("#{pane_dead}").is_ok_and(|dead| dead == "0") => {}
                None if self.pane.exists() == Probe::Unknown => {}
                reply => break reply.or_else(read),
            }
        };
        files::remove(&self.reply)?;
        match reply {
            Some(StartupStatus::Running) => Ok((self.pane, None)),
            Some(StartupStatus::Waiting { obstacle }) => Ok((self.pane, Some(obstacle))),
            Some(StartupStatus::Failed { refused: true, message, hint }) => Err(refused(message, hint)),
            Some(StartupStatus::Failed { message, hint, .. }) => Err(failure(message, hint)),
            None => Err(failure(
                "the worker's window closed before the worker started",
                "run `crank worker` by hand to see why",
            )),
        }
    }
}

/// Opens a window for one task: beside the caller's if that is in tmux.
fn open_single(project: &Project, id: &str, flags: &[&str]) -> Result<StartingWorker> {
    let task = format!("--task={id}");
    let args: Vec<&str> = [&["--mode=supervised", &task], flags].concat();
    let session = Tmux::current_session();
    let _launch = project.store.lock(LockName::Launch)?;
    open_worker(project, &args, session.as_deref(), &format!("{id} starting"))
}

/// What `crank start` may be told beside the task.
#[derive(Debug, Default)]
pub struct StartOptions {
    pub agent: Option<String>,
    pub runner: Option<String>,
    pub parallel: bool,
}

/// Runs one task in a window of its own. Returns once it is running.
pub fn start(
    project: &Project,
    id: &str,
    StartOptions { agent, runner, parallel }: &StartOptions,
) -> Result<Pane> {
    let flags = [
        agent.as_ref().map(|name| format!("--agent={name}")),
        runner.as_ref().map(|name| format!("--runner={name}")),
        parallel.then(|| "--parallel".to_owned()),
    ];
    match open_single(project, id, &Vec::from_iter(flags.iter().flatten().map(String::as_str)))?.answer()? {
        (pane, None) => Ok(pane),
        (_, Some(obstacle)) => Err(refused(
            format!("{id} is queued in its own window: {obstacle}"),
            "it will start there automatically",
        )),
    }
}

/// Finds or opens a worker for a queued run, and returns a sentence that says which, or why there is none.
pub fn dispatch(project: &Project, run: &Run) -> Result<String> {
    let id = &run.task_id;
    if run.mode == Supervision::Unsupervised && !project.store.staying_workers(run.mode)?.is_empty() {
        return Ok(match project.store.pause() {
            Some(pause) => {
                format!("{id} is queued, but the queue is paused ({}); run `crank resume`", pause.reason)
            }
            None => format!("{id} is queued for the next free worker"),
        });
    }
    dispatch_to_window(project, run)
}

/// Opens a window for a queued run. It waits for its turn, since nobody else may come back for this run.
pub fn dispatch_to_window(project: &Project, run: &Run) -> Result<String> {
    let id = &run.task_id;
    let error = match open_single(project, id, &["--queued"]).and_then(StartingWorker::answer) {
        Ok((_, None)) => return Ok(format!("{id} is running in its own window")),
        Ok((_, Some(obstacle))) => {
            return Ok(format!("{id} is queued in its own window: {obstacle}"));
        }
        Err(error) => error,
    };
    let board = Board::load(project)?;
    Ok(match board.require(id)? {
        Phase::Queued => format!(
            "{id} is queued; run `crank start {}` or `crank worker --mode {}`. crank could not open a \
             window for it: {}",
            text::quoted(id),
            run.mode,
            error::describe(&error)
        ),
        _ => format!("{}; run `crank why {}` for details", board.describe(id), text::quoted(id)),
    })
}

/// Dispatches a queued run that is supervised. No supervised worker claims work, so it would wait unseen.
pub fn dispatch_if_supervised(project: &Project, run: &Run) -> Result<()> {
    if run.bucket == Bucket::Queued && run.mode == Supervision::Supervised {
        console::say(&dispatch(project, run)?);
    }
    Ok(())
}
