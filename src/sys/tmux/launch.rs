//! Starts a program in a tmux window with the caller's environment.
//!
//! A new window would get the server's environment, and `-e` would put secrets into argv. So the
//! window runs `crank launch FILE`, which reads all it needs from a named pipe.

use std::path::{Path, PathBuf};
use std::{ffi::OsString, os::unix::process::CommandExt};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::fifo::{self, Fifo};
use super::{Pane, Tmux};
use crate::sys::process::{self, ChildLog};
use crate::sys::{env, text, tmux};

/// The session option that says which repository a session of crank's belongs to.
const REPOSITORY_OPTION: &str = "@crank-repo";

#[derive(Serialize, Deserialize)]
pub struct Launch {
    dir: PathBuf,
    argv: Vec<String>,
    environment: Vec<(OsString, OsString)>,
}

/// Where a new window goes.
pub enum Session<'a> {
    /// The session with this id, such as `$3`.
    Existing(&'a str),
    /// The one session that crank keeps for a repository, made when first needed.
    OfRepository { name: &'a str, fingerprint: &'a str },
}

/// Returns whether a variable describes the pane, and not the person who started the work.
fn belongs_to_pane(name: &OsString) -> bool {
    let name = name.to_string_lossy();
    name.starts_with("TMUX")
        || matches!(&*name, "TERM" | "TERM_PROGRAM" | "TERM_PROGRAM_VERSION" | "LINES" | "COLUMNS")
}

/// Returns what a repository's session is called, unless that name is taken.
pub fn session_name(repository: &str) -> String {
    format!("crank-{}", text::slug(repository))
}

/// Returns the id of the session that crank keeps for a repository, if it exists.
pub fn find_session(tmux: &Tmux, fingerprint: &str) -> Result<Option<String>> {
    let sessions = tmux.rows(&["list-sessions"], ["session_id", REPOSITORY_OPTION])?;
    Ok(sessions.into_iter().find(|[_, owner]| owner == fingerprint).map(|[id, _]| id))
}

impl Launch {
    pub fn new(dir: &Path, argv: Vec<String>) -> Launch {
        // GPG_TTY names the starter's terminal, where a passphrase prompt would appear out of nowhere.
        let is_local = |name: &OsString| name == "GPG_TTY" || env::RUN_VARIABLES.iter().any(|it| name == it);
        let inherited = std::env::vars_os().filter(|(name, _)| !belongs_to_pane(name) && !is_local(name));
        let directories = env::directories().into_iter().map(|(name, path)| (name.into(), path.into()));
        Launch { dir: dir.to_owned(), argv, environment: inherited.chain(directories).collect() }
    }

    /// Opens the window, without switching to it. Two callers must not make one repository's session at once.
    pub fn open(&self, tmux: &Tmux, session: &Session, window_name: &str) -> Result<Pane> {
        let fifo = Fifo::at(env::crank_home()?.join("launch").join(text::random_name(12)))?;
        let name = tmux::literal(&text::truncate(window_name, 40));
        let dir = tmux::literal(&self.dir.to_string_lossy());
        let crank = env::binary("crank");
        let program = ["--", &crank.to_string_lossy(), "launch", &fifo.path().to_string_lossy()];
        let window = [&["-d", "-P", "-F", Pane::FORMAT, "-n", &name, "-c", &dir], &program[..]].concat();
        let add_to = |id: &str| tmux.run(&[&["new-window", "-t", &format!("{id}:")], &window[..]].concat());
        let opened = match *session {
            Session::Existing(id) => add_to(id),
            // The session may end with its last window just after it was found.
            Session::OfRepository { name, fingerprint } => {
                match find_session(tmux, fingerprint)?.map(|id| add_to(&id)) {
                    Some(Ok(line)) => Ok(line),
                    _ => new_session(tmux, name, fingerprint, &window),
                }
            }
        };
        let pane = Pane::parse(&opened?).context("tmux did not name the new pane")?;
        fifo.send(&serde_json::to_vec(self)?)?;
        Ok(pane)
    }

    /// Replaces this process with the program, for `crank launch FILE`. It returns only on failure.
    pub fn become_program(file: &Path) -> Result<()> {
        let launch: Launch = serde_json::from_slice(&fifo::receive(file)?)?;
        let (program, args) = launch.argv.split_first().context("there is no program to launch")?;
        let mut command = process::command(program);
        command.args(args).current_dir(&launch.dir);
        command.env_clear().envs(launch.environment).env("PWD", &launch.dir);
        command.envs(std::env::vars_os().filter(|(name, _)| belongs_to_pane(name)));
        ChildLog::start(&command);
        Err(command.exec()).with_context(|| format!("cannot start {program} in {}", launch.dir.display()))
    }
}

fn new_session(tmux: &Tmux, name: &str, fingerprint: &str, window: &[&str]) -> Result<String> {
    let create = |name: &str| {
        let new = [&["new-session", "-s", name, "-x", "120", "-y", "40"], window].concat();
        let target = format!("={name}:");
        // A user's `destroy-unattached` would kill the workers as soon as no client is attached.
        let keep = ["set-option", "-t", &target, "destroy-unattached", "off"];
        // When the last worker exits, a client that is here moves to another session and is not detached.
        let stay = ["set-option", "-t", &target, "detach-on-destroy", "off"];
        tmux.run_all(&[&new, &["set-option", "-t", &target, REPOSITORY_OPTION, fingerprint], &keep, &stay])
    };
    let name = session_name(name);
    create(&name).or_else(|error| match error.to_string() {
        message if message.contains("duplicate session") => create(&format!("{name}-{fingerprint}")),
        // The server was just going down with its last session.
        message if message.contains("server exited") => create(&name),
        _ => Err(error),
    })
}
