//! Names crank's environment variables, and finds the directories that they point to.

use std::path::{Path, PathBuf};
use std::{ffi::OsString, process::Command, sync::OnceLock};

use anyhow::Result;

use crate::error::failure;

pub const TASK_ID: &str = "CRANK_TASK_ID";
pub const TASK_FILE: &str = "CRANK_TASK_FILE";
pub const PROMPT_FILE: &str = "CRANK_PROMPT_FILE";
pub const SUPERVISION: &str = "CRANK_SUPERVISION";
pub const LANE: &str = "CRANK_LANE";
pub const ATTEMPT: &str = "CRANK_ATTEMPT";
pub const ROLE: &str = "CRANK_ROLE";
pub const SLOT: &str = "CRANK_SLOT";
pub const PORT: &str = "CRANK_PORT";
/// The attempt's token.
pub const RUN: &str = "CRANK_RUN";
/// The log level, such as `debug`.
pub const LOG: &str = "CRANK_LOG";
/// Internal: the state directory, so that a report finds its inbox from anywhere.
pub const STATE: &str = "CRANK_STATE";
/// Internal: marks every process of a run, so that recovery can find those that left its tree.
pub const MARK: &str = "CRANK_MARK";
/// Internal: marks a helper that is meant to outlive the processes with these ids.
pub const DETACHED_FROM: &str = "CRANK_DETACHED_FROM";

/// The variables of one run, which must not leak into other work that is started from inside it.
pub(super) const RUN_VARIABLES: [&str; 12] =
    [TASK_ID, TASK_FILE, PROMPT_FILE, SUPERVISION, LANE, ATTEMPT, ROLE, SLOT, PORT, RUN, STATE, MARK];

/// These lead to the tmux server that holds the workers, which a test suite could take for its own.
pub const TMUX_VARIABLES: [&str; 2] = ["TMUX", "TMUX_PANE"];

/// Changes to the environment that a child inherits. Of two changes to one variable, the later wins.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Changes(Vec<(String, Option<OsString>)>);

impl Changes {
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.push((name.to_owned(), Some(value.into())));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.push((name.to_owned(), None));
    }

    pub fn extend(&mut self, later: Changes) {
        self.0.extend(later.0);
    }

    pub fn apply(&self, command: &mut Command) {
        for (name, value) in &self.0 {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// Reads a variable. An empty one counts as unset.
pub fn get(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the directory that `variable` names, or else `default` under the home directory.
pub fn user_dir(variable: &str, default: &str) -> Option<PathBuf> {
    get(variable).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(default)))
}

/// Returns `$CRANK_HOME`, by default `~/.crank`.
pub fn crank_home() -> Result<PathBuf> {
    let default = || std::env::home_dir().map(|home| home.join(".crank"));
    let home = get("CRANK_HOME").map(PathBuf::from).or_else(default);
    let home = home.ok_or_else(|| failure("cannot find your home directory", "set HOME or CRANK_HOME"))?;
    Ok(std::path::absolute(home)?)
}

pub fn alerts_dir() -> Result<PathBuf> {
    let Some(dir) = get("CRANK_ALERTS_DIR") else { return Ok(crank_home()?.join("alerts")) };
    Ok(std::path::absolute(dir)?)
}

/// Returns the directory variables as absolute paths, for children that start in another directory.
pub(super) fn directories() -> Vec<(&'static str, PathBuf)> {
    let absolute = |name| Some((name, std::path::absolute(get(name)?).ok()?));
    ["CRANK_HOME", "CRANK_ALERTS_DIR"].into_iter().filter_map(absolute).collect()
}

/// Returns the running binary's directory. An update renames new binaries into it, so it stays valid.
pub fn bin_dir() -> &'static Path {
    static DIR: OnceLock<PathBuf> = OnceLock::new();
    DIR.get_or_init(|| {
        let exe = std::env::current_exe().unwrap_or_default();
        exe.canonicalize().unwrap_or(exe).parent().map(Path::to_owned).unwrap_or_default()
    })
}

/// Includes the build's id, since two builds of one version can differ.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("CRANK_BUILD_ID"));

pub const BINARIES: [&str; 5] = ["crank", "crank-pick", "crank-claim", "crank-alert", "crank-alerts-popup"];

/// Returns the path of one of crank's five binaries, from the same build as the running one.
pub fn binary(name: &str) -> PathBuf {
    bin_dir().join(name)
}

/// Returns a `PATH` on which this build's binaries are found first.
pub fn path_with_binaries() -> OsString {
    with_binaries(std::env::var_os("PATH").unwrap_or_default())
}

/// Like [`path_with_binaries`], for any list of directories.
pub fn with_binaries(path: OsString) -> OsString {
    // Moving a shared directory such as /usr/local/bin to the front would change other programs too.
    if which::which_in("crank", Some(&path), "/").is_ok_and(|found| found == binary("crank")) {
        return path;
    }
    std::env::join_paths(std::iter::once(bin_dir().to_owned()).chain(std::env::split_paths(&path)))
        .unwrap_or(path)
}

pub fn user_shell() -> String {
    get("SHELL").unwrap_or_else(|| "/bin/sh".to_owned())
}
