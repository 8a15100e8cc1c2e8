//! Runs tmux through its command line, and handles its quirks of quoting.

pub mod client;
mod fifo;
pub mod launch;

use std::path::{Path, PathBuf};
use std::{process::Command, time::Duration};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::process::{self, Probe};
use super::{env, text};

/// A server that has been stopped never answers.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
const NO_SERVER: &[&str] =
    &["no server running", "No such file or directory", "server exited", "no current target"];

/// Returns tmux's version line. Fails if tmux is missing or too old.
pub fn require() -> Result<String> {
    process::require_version("tmux", "-V", [3, 2])
}

/// Makes text literal where tmux expands formats: `-n`, `-c`, `-s` and the like. There `#(cmd)` would run.
pub fn literal(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        escaped.push(c);
        // tmux leaves a run of `#` before `[` as it is.
        if c == '#' && !text[at..].trim_start_matches('#').starts_with('[') {
            escaped.push('#');
        }
    }
    escaped
}

/// A tmux server. The default is the one that plain `tmux` would reach.
#[derive(Clone, Debug, Default)]
pub struct Tmux {
    socket: Option<PathBuf>,
}

impl Tmux {
    pub fn at(socket: &Path) -> Tmux {
        Tmux { socket: Some(socket.to_owned()) }
    }

    /// Returns the id of the session that this process runs in, from a pane, a popup or a key binding.
    pub fn current_session() -> Option<String> {
        let index: u32 = env::get("TMUX")?.rsplit(',').next()?.parse().ok()?;
        let target = env::get("TMUX_PANE").unwrap_or_else(|| format!("${index}:"));
        Tmux::default().expand(&target, "#{session_id}").ok().filter(|id| !id.is_empty())
    }

    /// Builds one call of several tmux commands, for a caller that must run it itself, as with `attach`.
    pub fn command(&self, commands: &[&[&str]]) -> Command {
        let mut command = process::command("tmux");
        // Without -u, tabs and non-ASCII in the output become `_` under LANG=C.
        command.arg("-u");
        if let Some(socket) = &self.socket {
            command.arg("-S").arg(socket);
        }
        for (at, args) in commands.iter().enumerate() {
            if at > 0 {
                command.arg(";");
            }
            // Any argument that ends in `;` would end the command.
            let escape = |arg: &str| arg.strip_suffix(';').map_or(arg.to_owned(), |arg| format!("{arg}\\;"));
            command.args(args.iter().copied().map(escape));
        }
        command
    }

    pub fn run_all(&self, commands: &[&[&str]]) -> Result<String> {
        let output = process::capture(self.command(commands), b"", COMMAND_TIMEOUT);
        let output = output.map_err(|error| require().err().unwrap_or(error))?;
        if output.succeeded() {
            return Ok(output.text());
        }
        let name = commands.first().and_then(|args| args.first()).unwrap_or(&"");
        Err(anyhow!("tmux {name} failed: {}", output.error_text()))
    }

    /// Shows a session to the user: by a switch from inside tmux, else by attaching until they detach.
    pub fn enter(&self, target: &str) -> Result<()> {
        if self.socket.is_none() && env::get("TMUX").is_some() {
            return self.run(&["switch-client", "-t", target]).map(drop);
        }
        let status =
            process::run(self.command(&[&["attach-session", "-t", target]]).env_remove("TMUX"))?.status;
        if status.success() { Ok(()) } else { Err(anyhow!("tmux could not attach to {target}")) }
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        self.run_all(&[args])
    }

    fn expand(&self, target: &str, format: &str) -> Result<String> {
        self.run(&["display-message", "-p", "-t", target, format])
    }

    /// Shows a message briefly in the status line of a client that is attached to this pane's session.
    pub fn display_message(&self, pane: &str, message: &str) -> Result<()> {
        // In a message `%` starts a time format, and `#[` a style.
        let message = literal(&text::truncate(message, 200).replace("#[", "# [")).replace('%', "%%");
        self.run(&["display-message", "-d", "3000", "-t", pane, "--", &message]).map(drop)
    }

    /// Runs a listing, and returns the named format variables of each row. No server means no rows.
    pub fn rows<const N: usize>(&self, args: &[&str], variables: [&str; N]) -> Result<Vec<[String; N]>> {
        let format = variables.map(|variable| format!("#{{{variable}}}")).join("\t");
        let output = match self.run(&[args, &["-F", &format]].concat()) {
            Err(error) if NO_SERVER.iter().any(|phrase| error.to_string().contains(phrase)) => String::new(),
            output => output?,
        };

        Ok(output.lines().filter_map(fields).collect())
    }
}

fn fields<const N: usize>(line: &str) -> Option<[String; N]> {
    line.splitn(N, '\t').map(str::to_owned).collect::<Vec<_>>().try_into().ok()
}

/// Identifies one pane uniquely. Pane ids start again with each server, so the server is part of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    pub id: String,
    pub window: String,
    /// The server's pid and start time.
    pub server: String,
    pub socket: PathBuf,
}

impl Pane {
    pub const FORMAT: &str = "#{pane_id}\t#{window_id}\t#{pid}-#{start_time}\t#{socket_path}";

    /// Reads one line of [`Pane::FORMAT`].
    pub fn parse(line: &str) -> Option<Pane> {
        let [id, window, server, socket] = fields(line)?;
        id.starts_with('%').then(|| Pane { id, window, server, socket: socket.into() })
    }

    /// Finds the pane with this id, such as `%3`, on the default server.
    pub fn find(id: &str) -> Option<Pane> {
        let line = Tmux::default().expand(id, Pane::FORMAT).ok()?;
        Pane::parse(&line).filter(|pane| pane.id == id)
    }

    /// Finds the pane that this process runs in.
    pub fn current() -> Option<Pane> {
        env::get("TMUX").and(env::get("TMUX_PANE")).and_then(|id| Pane::find(&id))
    }

    pub fn tmux(&self) -> Tmux {
        Tmux::at(&self.socket)
    }

    pub fn exists(&self) -> Probe {
        let is_it =
            |[id, pid, started]: &[String; 3]| *id == self.id && format!("{pid}-{started}") == self.server;
        match self.tmux().rows(&["list-panes", "-a"], ["pane_id", "pid", "start_time"]) {
            Ok(rows) if rows.iter().any(is_it) => Probe::Yes,
            Ok(_) => Probe::No,
            Err(_) => Probe::Unknown,
        }
    }

    /// Returns whether it is this process's terminal. A popup may inherit another pane's id.
    pub fn is_own_terminal(&self) -> bool {
        let own = rustix::termios::ttyname(std::io::stdin(), Vec::new());
        own.is_ok_and(|own| self.format("#{pane_tty}").is_ok_and(|tty| tty.as_bytes() == own.as_bytes()))
    }

    /// Returns what it shows as plain text, or `None` if it has gone.
    pub fn capture(&self) -> Option<String> {
        let name_server = ["display-message", "-p", "-t", &self.id, "#{pid}-#{start_time}"];
        let output = self.tmux().run_all(&[&name_server, &["capture-pane", "-p", "-t", &self.id]]).ok()?;
        let (server, screen) = output.split_once('\n')?;
        (server == self.server).then(|| text::sanitize(screen))
    }

    /// Expands a format for this pane.
    pub fn format(&self, format: &str) -> Result<String> {
        self.tmux().expand(&self.id, format)
    }

    /// Names its window. The title goes into `@crank-title`, whose value tmux does not expand again.
    pub fn label(&self, window_name: &str, title: &str) -> Result<()> {
        let rename = ["rename-window", "-t", &self.id, "--", &literal(&text::truncate(window_name, 40))];
        let set_title =
            ["set-option", "-w", "-t", &self.id, "--", "@crank-title", &text::truncate(title, 200)];
        self.tmux().run_all(&[&rename, &set_title]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn formats_are_made_literal() {
        assert_eq!(super::literal("#(x) ##{y} #[z] a#"), "##(x) ####{y} #[z] a##");
    }
}
