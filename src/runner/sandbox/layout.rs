//! Chooses what the sandbox hides, what it shows, and what it lets a command write.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::mounts::{Access, Mounts};
use crate::config::Sandbox;
use crate::error::failure;
use crate::sys::{env, files, git::paths::RepoPaths};

/// These name sockets, which a read-only mount leaves open.
pub(super) const SOCKET_VARIABLES: [&str; 3] = ["SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMUX"];
/// Sockets and other programs' temporary files are here.
const SHARED_DIRS: [&str; 4] = ["/tmp", "/var/tmp", "/run", "/var/run"];
/// These lead into `/run` with systemd-resolved and on NixOS.
const SYSTEM_PATHS: [&str; 2] = ["/etc/resolv.conf", "/run/current-system"];

/// What a caller adds to the sandbox. A path that does not exist is left out.
#[derive(Clone, Debug, Default)]
pub struct Paths {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// These stay hidden when `sandbox.write` names them, or a directory above them.
    pub hide: Vec<PathBuf>,
}

fn expand_in(home: Option<&Path>, entry: &str) -> Option<PathBuf> {
    let path = match Path::new(entry).strip_prefix("~") {
        Ok(rest) => home?.join(rest),
        Err(_) => entry.into(),
    };
    path.is_absolute().then_some(path)
}

/// Returns the path that an entry of `sandbox.KEY` names.
pub fn expand(key: &str, entry: &str) -> Result<PathBuf> {
    expand_in(std::env::home_dir().as_deref(), entry).ok_or_else(|| {
        failure(format!("`{entry}` in `sandbox.{key}` is not an absolute path"), "begin it with `/` or `~/`")
    })
}

/// Finds the socket in a path, in tmux's `PATH,PID,SESSION`, or in D-Bus's `unix:path=PATH,guid=ID`.
fn socket_in(value: &str) -> Option<PathBuf> {
    let first = value.split([',', ';']).next()?;
    Some(PathBuf::from(first.strip_prefix("unix:path=").unwrap_or(first))).filter(|path| path.is_absolute())
}

fn private_paths() -> Vec<PathBuf> {
    let variable = |name| env::get(name).map(PathBuf::from);
    let tmux_dir = format!("tmux-{}", rustix::process::getuid().as_raw());
    let mut paths = Vec::from(SHARED_DIRS.map(PathBuf::from));
    paths.extend(std::env::home_dir());
    paths.extend(["TMPDIR", "XDG_RUNTIME_DIR"].into_iter().filter_map(variable));
    paths.extend(variable("TMUX_TMPDIR").map(|dir| dir.join(tmux_dir)));
    paths.extend(SOCKET_VARIABLES.into_iter().filter_map(|name| socket_in(&env::get(name)?)));
    paths
}

/// Returns all that git reads for a checkout. What is there decides what git runs outside the sandbox.
fn git_paths(worktree: &Path) -> Vec<PathBuf> {
    let mut paths = vec![worktree.join(".git")];
    if let Some(RepoPaths { git_dir, common_dir, .. }) = RepoPaths::at(worktree) {
        let objects = common_dir.join("objects");
        let alternates =
            files::read_text(&objects.join("info/alternates")).ok().flatten().unwrap_or_default();
        paths.extend(alternates.lines().map(|line| objects.join(line)));
        paths.extend([git_dir, common_dir]);
    }
    paths
}

pub(super) fn of(settings: &Sandbox, worktree: Option<&Path>, extra: &Paths) -> Result<Mounts> {
    let listed =
        |key, entries: &[String]| entries.iter().map(|it| expand(key, it)).collect::<Result<Vec<_>>>();
    let read = listed("read", &settings.read)?;
    let write = listed("write", &settings.write)?;
    // A cache that is yet to be made would otherwise be lost with each command. A mere probe makes nothing.
    for dir in write.iter().filter(|path| worktree.is_some() && path.symlink_metadata().is_err()) {
        files::make_dir(dir).context("`sandbox.write` lists a directory that cannot be created")?;
    }
    let mut protected = extra.hide.clone();
    protected.extend(env::crank_home().ok());
    // Of two rules for one path, the later wins.
    let groups = [
        (Access::Read, Vec::from(SYSTEM_PATHS.map(PathBuf::from))),
        (Access::Read, Vec::from(env::BINARIES.map(env::binary))),
        (Access::Read, extra.read.clone()),
        (Access::Hidden, private_paths()),
        (Access::Write, write.clone()),
        (Access::Hidden, protected),
        (Access::Read, read.into_iter().filter(|path| !write.contains(path)).collect()),
        (Access::Write, extra.write.clone()),
        (Access::Write, worktree.into_iter().map(Path::to_owned).collect()),
        (Access::Read, worktree.map(git_paths).unwrap_or_default()),
    ];
    let rules =
        groups.into_iter().flat_map(|(access, paths)| paths.into_iter().map(move |path| (path, access)));
    Ok(Mounts::of(rules))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_entry_names() {
        let rows = [
            ("~/.npm", Some("/home/me/.npm")),
            ("~", Some("/home/me")),
            ("/opt/~", Some("/opt/~")),
            ("~you/.npm", None),
            ("$HOME/.npm", None),
            ("cache", None),
            ("", None),
        ];
        for (entry, expected) in rows {
            assert_eq!(expand_in(Some(Path::new("/home/me")), entry), expected.map(PathBuf::from), "{entry}");
        }
        assert_eq!(expand_in(None, "~/.npm"), None);
    }

    #[test]
    fn where_a_socket_is() {
        let rows = [
            ("/srv/agent.1", Some("/srv/agent.1")),
            ("/srv/tmux,12,0", Some("/srv/tmux")),
            ("unix:path=/srv/bus,guid=1", Some("/srv/bus")),
            ("unix:abstract=/srv/bus", None),
        ];
        for (value, expected) in rows {
            assert_eq!(socket_in(value), expected.map(PathBuf::from), "{value}");
        }
    }
}
