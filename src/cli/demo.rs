//! `crank demo`: runs three workers in a throwaway repository, through the ordinary commands.
//!
//! It has its own tmux server and crank home, so the user's sessions and alerts are untouched.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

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
    ($dir:literal: $($name:literal),+) => { [$(($name, include_str!(concat!("../../demo/", $dir, "/", $name)))),+] };
}

const FILES: [(&str, &str); 5] =
    embedded!("project": "README.md", "tally.sh", "check.sh", "commands/lines.sh", "tests/lines.sh");
const TASKS: [(&str, &str); 6] =
    embedded!("tasks": "words.md", "longest.md", "count.md", "top.md", "report.md", "manual.md");
const WORKERS: &str = "3";
const SCRIPTED_TIMEOUT: Duration = Duration::from_mins(5);

#[derive(clap::Args, Debug)]
pub struct DemoArgs {
    /// Use this agent instead of the scripted commands
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Keep the repository afterwards
    #[arg(long)]
    keep: bool,
}

struct Sandbox {
    root: PathBuf,
    repo: PathBuf,
    server: Tmux,
}

pub fn run(args: DemoArgs) -> Result<()> {
    git::require()?;
    tmux::require()?;
    let mut dir = tempfile::Builder::new()
        .prefix("crank-demo-")
        .tempdir()
        .context("cannot create a temporary directory")?;
    let root = dir.path().canonicalize()?;
    let sandbox = Sandbox { repo: root.join("tally"), server: Tmux::at(&root.join("tmux")), root };
    console::say(&match &args.agent {
        Some(agent) => format!("Three workers will run {agent} on six tasks, using your account."),
        None => "Three workers will do six tasks. Each is a scripted `run:` command, so\n\
                     no account is needed; `crank demo --agent NAME` uses a real agent."
            .to_owned(),
    });
    sandbox.build(args.agent.as_deref())?;
    if let Some(agent) = &args.agent {
        sandbox.announce_trust_dialog(agent)?;
    }
    let worked = sandbox.work(if args.agent.is_some() { clock::FOREVER } else { SCRIPTED_TIMEOUT });
    let _ = sandbox.crank(&["stop", "--now"]);
    let _ = sandbox.server.run(&["kill-server"]);
    worked?;
    let result = sandbox.show_results();
    if args.keep || result.is_err() {
        dir.disable_cleanup(true);
        console::say(&format!("The repository is kept in {}", sandbox.repo.display()));
    }
    result
}

impl Sandbox {
    fn crank(&self, args: &[&str]) -> Result<String> {
        let mut command = process::command(env::binary("crank"));
        command.current_dir(&self.repo).args(args);
        command.env("CRANK_HOME", self.root.join("home")).env_remove("CRANK_ALERTS_DIR");
        command.env("TMUX", format!("{},0,-1", self.root.join("tmux").display())).env_remove("TMUX_PANE");
        // In a terminal, go slowly enough to watch.
        command.env("DEMO_PACE", if console::is_interactive() { "2" } else { "0" });
        let output = process::capture(command, b"", SCRIPTED_TIMEOUT)?;
        if !output.succeeded() {
            return Err(failure(output.error_text().trim_start_matches("crank: "), ""));
        }
        Ok(output.text())
    }

    fn build(&self, agent: Option<&str>) -> Result<()> {
        for (name, content) in FILES {
            files::write(&self.repo.join(name), content)?;
        }
        for (name, content) in TASKS {
            let mut task = Document::decode(content.as_bytes())?;
            if agent.is_some() {
                task.remove("run")?;
            }
            files::write(&self.repo.join(Folder::path_in_git(name.trim_end_matches(".md"))), task.encode())?;
        }
        let mut keys = vec![("base", "main"), ("check", "sh check.sh")];
        if let Some(name) = agent {
            keys.push(("agent", name));
            copy_agent_settings(&self.root.join("home").join(config::FILE_NAME))?;
        }
        config::init::add_missing(&self.repo.join(".crank").join(config::FILE_NAME), &keys)?;
        let git = Git::at(&self.repo);
        git.run(&["init", "--quiet", "--initial-branch=main", "--template="])?;
        // Override the user's identity, signing and hooks, which do not suit a throwaway repository.
        git.run(&["config", "user.name", "crank demo"])?;
        git.run(&["config", "user.email", "demo@crank.invalid"])?;
        git.run(&["config", "commit.gpgsign", "false"])?;
        git.run(&["config", "core.hooksPath", "/dev/null"])?;
        git.run(&["add", "--all", "--force"])?;
        git.run(&["commit", "--quiet", "--message=Start tally, with six tasks to do"])?;
        self.crank(&["init"]).map(drop)
    }

    /// Warns that the agent will ask about trusting the new repository. crank never answers for the user.
    fn announce_trust_dialog(&self, name: &str) -> Result<()> {
        let agent = agent::choose(&Config::of_user()?, &self.repo, Some(name))?;
        if !agent.adapter.will_ask_for_trust(&self.repo) {
            return Ok(());
        }
        let asks = format!("{name} will ask whether you trust the demo's repository");
        if !console::is_interactive() {
            let problem = format!("{asks}, and there is no terminal to answer in");
            return Err(failure(problem, "run the demo in a terminal"));
        }
        let prompt = format!("{asks}. Say yes in one window, and the others follow.\nPress Enter to begin.");
        console::ask(&prompt).map(drop)
    }

    fn work(&self, limit: Duration) -> Result<()> {
        // Skip the user's tmux.conf, whose plugins might save or restore sessions.
        let set = |option, value| ["set-option", "-g", option, value];
        let start = ["-f", "/dev/null", "start-server"];
        let hint = set("status-right", "C-b n: next worker ");
        self.server.run_all(&[&start, &set("exit-empty", "off"), &set("status-left", " demo  "), &hint])?;
        let session = self.crank(&["tmux", "--mode=unsupervised", "-c", WORKERS, "--drain", "--detach"])?;
        if console::is_interactive() {
            // This returns when the last worker exits, which ends the session.
            let _ = self.server.enter(&session);
        }
        let store = Project::find(&self.repo)?.store;
        match clock::poll_until(limit, || store.live_workers().ok().filter(Vec::is_empty)) {
            Some(_) => Ok(()),
            None => Err(failure(format!("the workers had not finished after {}", clock::brief(limit)), "")),
        }
    }

    fn show_results(&self) -> Result<()> {
        let project = Project::find(&self.repo)?;
        let args = ["log", "--reverse", "--no-show-signature", "--format=  %h %s", "--grep=^Crank-Task: "];
        let log = project.git().run(&args)?;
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
        let output = process::capture(program, b"", SCRIPTED_TIMEOUT)?.text();
        console::print(&format!("\n$ sh tally.sh report < README.md\n{output}"))?;
        console::print(&format!("\nAll {} tasks landed.", TASKS.len()))
    }
}

/// Copies the user's `agents` and `permissions` settings, but not their `notify` or their limits.
fn copy_agent_settings(to: &Path) -> Result<()> {
    Config::of_user()?;
    let mut settings: toml::Table = files::read_text(&Config::user_path()?)?.unwrap_or_default().parse()?;
    settings.retain(|key, _| matches!(key, "agents" | "permissions"));
    files::write(to, settings.to_string())
}
