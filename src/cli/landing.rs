//! `diff`, `land` and `undo`.

use std::{io::IsTerminal, path::Path};

use anyhow::Result;
use clap::Args;

use super::{Format, TaskId, require_person};
use crate::dispatch;
use crate::error::Exit;
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::run::{Bucket, Outcome, Step};
use crate::steps;
use crate::sys::git::{self, Git};
use crate::sys::{console, text, waker::Waker};
use crate::tick;
use crate::worktree::diff;

#[derive(Args, Debug)]
pub struct Diff {
    #[command(flatten)]
    task: TaskId,
    /// Only the files and the size of their changes
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    format: Format,
}

impl Diff {
    pub fn run(self, project: &Project) -> Result<()> {
        let (git, change) = diff::of_task(project, &self.task.id)?;
        let form = if self.stat { "--stat" } else { "--patch" };
        let args =
            ["diff", "--no-ext-diff", "--no-textconv", "--submodule=short", form, &change.from, &change.to];
        let plain =
            || git.run_with_stdin(&[&args[..], &["--no-color"]].concat(), b"").map(|output| output.stdout);
        if self.format.json {
            let (files, patch) = (git.changed_paths(&change.from, &change.to)?, plain()?);
            let patch = String::from_utf8_lossy(&patch);
            return console::print_json(
                &serde_json::json!({ "task_id": self.task.id, "files": files, "diff": patch }),
            );
        }
        if !std::io::stdout().is_terminal() {
            return console::write(plain()?);
        }
        // Straight from git, so that the user's pager and colours apply.
        let mut command = git.command();
        command.args(args).args((!console::colour_allowed()).then_some("--no-color"));
        command.envs(pager_instead(&git)?.map(|pager| ("GIT_PAGER", pager)));
        // A Ctrl-C is for the pager. This process has yet to remove the objects that it reads.
        let _signals = Waker::with_signals()?;
        let status = command.status()?;
        if status.code().is_none_or(|code| code == 0) { Ok(()) } else { Err(Exit::Failure.quietly()) }
    }
}

/// The user's own pager, where the repository's config names another.
fn pager_instead(git: &Git) -> Result<Option<String>> {
    let keys = r"^(core\.pager|pager\.diff)$";
    let scopes = git
        .run_optional(&["config", "--show-scope", "--name-only", "--get-regexp", keys])?
        .unwrap_or_default();
    let is_named = scopes.lines().any(|line| line.starts_with("local") || line.starts_with("worktree"));
    is_named.then(|| Git::at(Path::new("/")).run(&["var", "GIT_PAGER"])).transpose()
}

pub fn land(project: &Project, id: &str) -> Result<()> {
    require_person("land")?;
    let run = steps::approve(project, id)?;
    if matches!(run.step(), Step::PullRequest { .. }) {
        return land_by_pull_request(project, id);
    }
    match (run.bucket, run.outcome()) {
        (_, Some(Outcome::Closed)) => Ok(()),
        (Bucket::Queued, _) if run.needs_agent() => {
            let then =
                if run.repair().is_some() { "it lands once it is repaired" } else { "its check has failed" };
            console::say(&format!("{}; {then}", dispatch::dispatch(project, &run)?));
            Ok(())
        }
        (bucket, _) => {
            let exit = if bucket == Bucket::Active { Exit::Refused } else { Exit::Failure };
            Err(exit
                .because(format!("{id} has not landed"), format!("`crank why {id}` says what can be done")))
        }
    }
}

/// What was edited is pushed. Whether it merges is for the pull request's reviews to say.
fn land_by_pull_request(project: &Project, id: &str) -> Result<()> {
    tick::poll_pull_request(project, id)?;
    let board = Board::load(project)?;
    let stands = match (board.runs.of(id), board.require(id)?) {
        (_, Phase::Closed) => return Ok(()),
        (Some(open), _) => open.run.summary(),
        (None, phase) => format!("it is {phase}"),
    };
    Err(Exit::Refused
        .because(format!("{id} has not landed: {stands}"), "it lands when its pull request is merged"))
}

pub fn undo(project: &Project, id: &str) -> Result<()> {
    require_person("undo")?;
    let undone = crate::land::undo::undo(project, id, &mut Waker::with_signals()?)?;
    let (reverted, base) = (git::short(&undone.reverted), &undone.base);
    console::print(&match &undone.commit {
        Some(commit) => format!("{id}: {reverted} is reverted on `{base}` by {}", git::short(commit)),
        None => format!("{id}: nothing of {reverted} is left on `{base}` to revert"),
    })?;
    if !undone.dependants.is_empty() {
        console::say(&format!(
            "warning: what depends on {id} has landed or begun, and may need it: {}",
            undone.dependants.join(", ")
        ));
    }
    if project.tasks.locate(id).is_some() {
        console::say(&format!(
            "it now needs a person: `crank answer {0} TEXT` or `crank retry {0}` runs it again",
            text::quoted(id)
        ));
    }
    Ok(())
}
