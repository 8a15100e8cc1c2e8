//! `crank dash`: opens the dashboard.

use anyhow::Result;

use super::RepoArg;
use crate::error::usage;
use crate::sys::git::paths::RepoPaths;
use crate::ui;

#[derive(clap::Args, Debug)]
pub struct DashArgs {
    /// Start by showing all repositories that have unfinished runs or alerts
    #[arg(long)]
    all: bool,
}

pub fn run(repo: &RepoArg, args: DashArgs) -> Result<()> {
    if !ui::screen::is_available() {
        let hint = "use `crank status` or `crank digest` instead; both also take --json";
        return Err(usage("the dashboard needs a terminal", hint));
    }
    let is_outside = repo.dir().is_dir() && RepoPaths::around(repo.dir()).is_err();
    ui::dash::run(if is_outside { None } else { Some(repo.project()?) }, args.all)
}
