//! `crank tmux`: starts workers in the repository's tmux session.

use anyhow::Result;

use super::{dry_run, worker::ModeArgs};
use crate::project::Project;
use crate::queue::{Board, Phase};
use crate::report::gaps;
use crate::sys::{console, text, tmux};
use crate::task::Task;
use crate::words::Supervision;
use crate::worker::launch;

#[derive(clap::Args, Debug)]
pub struct TmuxArgs {
    #[command(flatten)]
    kind: ModeArgs,
    /// The total number of workers; running ones count towards it
    #[arg(short = 'c', long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
    /// Do not switch to the session
    #[arg(long)]
    detach: bool,
    /// Show what would run, in what order, with which agent and check, and start nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Print the dry run as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
}

pub fn run(project: &Project, args: TmuxArgs) -> Result<()> {
    args.kind.check()?;
    if args.dry_run {
        warn_of_gaps(project, args.kind.mode);
        return dry_run::run(project, &args.kind, args.concurrency.into(), args.json);
    }
    let scaled = launch::scale_up(
        project,
        args.kind.mode,
        args.kind.runner.as_deref(),
        args.concurrency.into(),
        args.kind.drain,
    )?;
    let workers = text::pluralize(scaled.running, &format!("{} worker", args.kind.mode));
    console::say(&format!("{workers} running ({} new)", scaled.added));
    warn_of_gaps(project, args.kind.mode);
    let Some(session) = scaled.session else { return Ok(()) };
    let server = tmux::Tmux::default();
    if !args.detach && console::is_interactive() {
        return server.enter(&scaled.pane.unwrap_or(session));
    }
    // Draining workers may already have closed the session.
    let Ok(name) = server.run(&["display-message", "-p", "-t", &session, "#{session_name}"]) else {
        return Ok(());
    };
    console::print(&name)
}

/// Says what the worktrees of unattended work will lack, while the user is still here to fix it.
fn warn_of_gaps(project: &Project, mode: Supervision) {
    if mode == Supervision::Unsupervised
        && let Ok(config) = project.config()
        && let Ok(board) = Board::load(project)
    {
        let is_pending = |task: &&Task| {
            task.supervision == mode && matches!(board.phase_of(task), Phase::Ready | Phase::Waiting)
        };
        for warning in gaps::all(project, &config, board.list.tasks.iter().filter(is_pending)) {
            console::say(&warning);
        }
    }
}
