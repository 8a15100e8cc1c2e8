//! `crank diff`: shows what a task has changed, or the tasks of a plan.

use std::{io::IsTerminal, path::Path};

use anyhow::Result;

use super::{Format, TaskIds};
use crate::error::Exit;
use crate::project::Project;
use crate::queue::Board;
use crate::report::plan::Outline;
use crate::sys::console::{self, Style};
use crate::sys::{git::Git, process, text, waker::Waker};
use crate::worktree::diff;

#[derive(clap::Args, Debug)]
pub struct DiffArgs {
    #[command(flatten)]
    tasks: TaskIds,
    /// Show only the changed files and line counts, or a plan's dependency graph
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: DiffArgs) -> Result<()> {
    let board = Board::load(project)?;
    args.format.each(&args.tasks.list(project), |id| match Outline::of(&board, id) {
        Some(outline) if !args.format.json => print_plan(&outline, args.stat),
        outline => print_change(&board, id, outline, &args),
    })
}

fn print_plan(outline: &Outline, is_brief: bool) -> Result<()> {
    let colour = console::wants_colour(&std::io::stdout());
    let indented = |words: &str| textwrap::indent(&text::sanitize(words), "    ") + "\n";
    let mut page = String::new();
    for task in outline.tasks.iter().filter(|_| !is_brief) {
        page += &(Style::Bold.apply(&text::sanitize_line(&task.heading()), colour) + "\n");
        page += &indented(&task.settings().join("\n"));
        let body =
            Some(task.body()).filter(|body| !body.is_empty()).unwrap_or("(This task has no description.)");
        page += &format!("\n{}\n", indented(body));
    }
    // It comes last, which is what stays on the screen.
    console::write(page + &text::sanitize(&outline.overview().join("\n")) + "\n")
}

#[derive(serde::Serialize)]
struct Json<'a> {
    task_id: &'a str,
    files: Vec<String>,
    diff: String,
    plan: Option<Outline<'a>>,
}

fn print_change(board: &Board, id: &str, plan: Option<Outline>, args: &DiffArgs) -> Result<()> {
    let (git, change) = diff::of_task(board, id)?;
    let form = if args.stat { "--stat" } else { "--patch" };
    let git_args =
        ["diff", "--no-ext-diff", "--no-textconv", "--submodule=short", form, &change.from, &change.to];
    let plain =
        || git.run_with_stdin(&[&git_args[..], &["--no-color"]].concat(), b"").map(|output| output.stdout);
    if args.format.json {
        let files = git.changed_paths(&change.from, &change.to)?;
        let patch = String::from_utf8_lossy(&plain()?).into_owned();
        return console::print_json(&Json { task_id: id, files, diff: patch, plan });
    }
    if !std::io::stdout().is_terminal() {
        return console::write(plain()?);
    }
    // Let git print it, so that the user's pager and colours apply.
    let mut command = git.command();
    command.args(git_args);
    if !console::colour_allowed() {
        command.arg("--no-color");
    }
    if let Some(pager) = pager_override(&git)? {
        command.env("GIT_PAGER", pager);
    }
    // Survive a Ctrl-C in the pager: this process still has to remove the temporary objects.
    let _signals = Waker::with_signals()?;
    let status = process::run(&mut command)?.status;
    if status.code().is_none_or(|code| code == 0) { Ok(()) } else { Err(Exit::Failure.quietly()) }
}

/// Returns the user's own pager if the repository's config names another one.
fn pager_override(git: &Git) -> Result<Option<String>> {
    let keys = r"^(core\.pager|pager\.diff)$";
    let scopes = git.run_optional(&["config", "--show-scope", "--name-only", "--get-regexp", keys])?;
    let is_of_repo = |line: &str| line.starts_with("local") || line.starts_with("worktree");
    if !scopes.unwrap_or_default().lines().any(is_of_repo) {
        return Ok(None);
    }
    Git::at(Path::new("/")).run(&["var", "GIT_PAGER"]).map(Some)
}
