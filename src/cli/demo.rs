//! `crank demo`: a throwaway repository, worked on through the ordinary commands.
//!
//! It has a tmux server and a crank home of its own, so the user's sessions and alerts stay as they are.

use std::path::{Path, PathBuf};
use std::{process::Command, time::Duration};

use anyhow::{Context, Result};
use clap::Args;

use crate::agent;
use crate::config::{self, Config};
use crate::error::failure;
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::sys::git::{self, Git};
use crate::sys::tmux::{self, Tmux};
use crate::sys::{clock, console, env, files, process};
use crate::task::{Document, Folder};

macro_rules! embedded {
    ($folder:literal: $($name:literal),+) => { [$(($name, include_str!(concat!("../../demo/", $folder, "/", $name)))),+] };
}

const FILES: [(&str, &str); 5] =
    embedded!("project": "README.md", "tally.sh", "check.sh", "commands/lines.sh", "tests/lines.sh");
const TASKS: [(&str, &str); 6] =
    embedded!("tasks": "words.md", "longest.md", "count.md", "top.md", "report.md", "manual.md");
const WORKERS: &str = "3";
const SCRIPTED_LIMIT: Duration = Duration::from_mins(5);

#[derive(Args, Debug)]
pub struct Demo {
    /// Let this agent do the tasks, in place of their scripted commands
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Keep the repository afterwards
    #[arg(long)]
    keep: bool,
}

struct Stage {
    root: PathBuf,
    repo: PathBuf,
    server: Tmux,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        git::require()?;
        tmux::require()?;
        let mut folder = tempfile::Builder::new()
            .prefix("crank-demo-")
            .tempdir()
            .context("cannot create a temporary folder")?;
        let root = folder.path().canonicalize()?;
        let stage = Stage { repo: root.join("tally"), server: Tmux::at(&root.join("tmux")), root };
        console::say(&match &self.agent {
            Some(agent) => format!("Three workers will have {agent} do six tasks, on your account."),
            None => "Three workers will do six tasks. Each is a scripted `run:` command, so\n\
                     no account is needed; `crank demo --agent NAME` uses a real agent."
                .to_owned(),
        });
        stage.build(self.agent.as_deref())?;
        self.agent.iter().try_for_each(|agent| stage.announce_trust_dialog(agent))?;
        let worked = stage.work(if self.agent.is_some() { clock::FOREVER } else { SCRIPTED_LIMIT });
        let _ = stage.crank(&["stop", "--now"]);
        let _ = stage.server.run(&["kill-server"]);
        worked?;
        let result = stage.show_results();
        if self.keep || result.is_err() {
            folder.disable_cleanup(true);
            console::say(&format!("The repository is kept in {}", stage.repo.display()));
        }
        result
    }
}

impl Stage {
    fn command(&self, args: &[&str]) -> Command {
        let mut command = process::command(env::binary("crank"));
        command
            .current_dir(&self.repo)
            .args(args)
            .env("CRANK_HOME", self.root.join("home"))
            .env_remove("CRANK_ALERTS_DIR");
        command.env("TMUX", format!("{},0,-1", self.root.join("tmux").display())).env_remove("TMUX_PANE");
        // Slow enough to watch, if anyone does.
        command.env("DEMO_PACE", if console::is_interactive() { "2" } else { "0" });
        command
    }

    fn crank(&self, args: &[&str]) -> Result<String> {
        let output = process::capture(self.command(args), b"", SCRIPTED_LIMIT)?;
        if output.succeeded() {
            Ok(output.text())
        } else {
            Err(failure(output.error_text().trim_start_matches("crank: "), ""))
        }
    }

    fn build(&self, agent: Option<&str>) -> Result<()> {
        for (name, content) in FILES {
            files::write(&self.repo.join(name), content)?;
        }
        for (name, content) in TASKS {
            let mut task = Document::decode(content.as_bytes())?;
            agent.map(|_| task.remove("run")).transpose()?;
            files::write(&self.repo.join(Folder::path_in_git(name.trim_end_matches(".md"))), task.encode())?;
        }
        let keys: Vec<_> = [("base", "main"), ("check", "sh check.sh")]
            .into_iter()
            .chain(agent.map(|name| ("agent", name)))
            .collect();
        config::init::add_missing(&self.repo.join(".crank").join(config::FILE_NAME), &keys)?;
        if agent.is_some() {
            copy_agent_settings(&self.root.join("home").join(config::FILE_NAME))?;
        }
        let git = Git::at(&self.repo);
        git.run(&["init", "--quiet", "--initial-branch=main", "--template="])?;
        // The user's own identity, signing and hooks are not for a throwaway repository.
        let settings = [
            ("user.name", "crank demo"),
            ("user.email", "demo@crank.invalid"),
            ("commit.gpgsign", "false"),
            ("core.hooksPath", "/dev/null"),
        ];
        settings.iter().try_for_each(|(key, value)| git.run(&["config", key, value]).map(drop))?;
        git.run(&["add", "--all", "--force"])?;
        git.run(&["commit", "--quiet", "--message=Start tally, with six tasks to do"])?;
        self.crank(&["init"]).map(drop)
    }

    /// The repository is new, so an agent that asks about trust will ask, and crank never answers for the user.
    fn announce_trust_dialog(&self, name: &str) -> Result<()> {
        if !agent::choose(&Config::of_user()?, &self.repo, Some(name))?.adapter.will_ask_for_trust(&self.repo)
        {
            return Ok(());
        }
        let asks = format!("{name} will ask whether you trust the demo's repository");
        if !console::is_interactive() {
            return Err(failure(
                format!("{asks}, and there is no terminal to answer in"),
                "run the demo in one",
            ));
        }
        console::ask(&format!(
            "{asks}. Say yes in one window, and the others follow.\nPress Enter to begin."
        ))?;
        Ok(())
    }

    fn work(&self, limit: Duration) -> Result<()> {
        // Without the user's tmux.conf, whose plugins might save or restore sessions.
        let set = |option, value| ["set-option", "-g", option, value];
        let start = ["-f", "/dev/null", "start-server"];
        let hint = set("status-right", "C-b n: next worker ");
        self.server.run_all(&[&start, &set("exit-empty", "off"), &set("status-left", " demo  "), &hint])?;
        let session = self.crank(&["tmux", "--mode=unsupervised", "-c", WORKERS, "--drain", "--detach"])?;
        if console::is_interactive() {
            // The session ends with its last worker, and so gives the terminal back.
            let _ = self.server.enter(&session);
        }
        let state = Project::find(&self.repo)?.store;
        let drained = clock::poll_until(limit, || state.live_workers().ok().filter(Vec::is_empty));
        drained
            .map(drop)
            .ok_or_else(|| failure(format!("the workers were not done after {}", clock::brief(limit)), ""))
    }

    fn show_results(&self) -> Result<()> {
        let project = Project::find(&self.repo)?;
        let log = project.git().run(&[
            "log",
            "--reverse",
            "--no-show-signature",
            "--format=  %h %s",
            "--grep=^Crank-Task: ",
        ])?;
        console::print(&format!("\nLanded on main, each after passing `sh check.sh`:\n{log}"))?;
        let board = Board::load(&project)?;
        let unfinished: Vec<_> =
            board.list.tasks.iter().filter(|task| board.phase_of(task) != Phase::Closed).collect();
        for task in &unfinished {
            console::print(&self.crank(&["why", &task.id])?)?;
        }
        if !unfinished.is_empty() {
            return Err(failure(format!("{} of {} tasks did not land", unfinished.len(), TASKS.len()), ""));
        }
        let mut program = process::shell("sh tally.sh report < README.md");
        program.current_dir(&self.repo);
        let output = process::capture(program, b"", SCRIPTED_LIMIT)?.text();
        console::print(&format!(
            "\n$ sh tally.sh report < README.md\n{output}\n\nAll {} tasks landed.",
            TASKS.len()
        ))
    }
}

/// Only how the user's agents are started and what they may do; not their `notify` or their limits.
fn copy_agent_settings(to: &Path) -> Result<()> {
    Config::of_user()?;
    let mut settings: toml::Table = files::read_text(&Config::user_path()?)?.unwrap_or_default().parse()?;
    settings.retain(|key, _| matches!(key, "agents" | "permissions"));
    files::write(to, settings.to_string())
}
