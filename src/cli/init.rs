//! `crank init`: creates .crank/ and its config.

use std::path::Path;

use anyhow::Result;

use super::{RepoArg, require_person};
use crate::agent::agents_md;
use crate::config::{self, init};
use crate::project::{BranchTrust, Project};
use crate::sys::{console, files, git};

#[derive(clap::Args, Debug)]
pub struct InitArgs {
    /// Add a short section on crank to AGENTS.md, without asking
    #[arg(long)]
    agents_md: bool,
}

pub fn run(repo: &RepoArg, args: InitArgs) -> Result<()> {
    require_person("init")?;
    git::require()?;
    let found = repo.project()?;
    let is_task_worktree = |top: &Path| top.parent().is_some_and(|dir| dir.ends_with(found.key()));
    let home = match &found.paths.top {
        Some(top) if found.paths.has_worktree() && !is_task_worktree(top) => top.clone(),
        _ => found.home.clone(),
    };
    if home != found.home && found.tasks.dir().exists() {
        let old_dir = found.tasks.dir().display();
        console::say(&format!("the tasks in {old_dir} are no longer used; those here are"));
    }
    let project = Project::with_home(found.paths, found.store, home);
    let config = project.config()?;
    let base = project.base(&config)?;
    let mut keys = vec![("base", base.as_str())];
    let proposal = if config.check.is_none() { init::propose(&project.home) } else { None };
    if let Some(proposal) = &proposal {
        if let (Some(setup), None) = (&proposal.setup, &config.setup) {
            keys.push(("setup", setup));
        }
        keys.push(("check", &proposal.check));
    }
    let path = project.tasks.dir().join(config::FILE_NAME);
    let is_first = !path.exists();
    files::make_dir(project.tasks.dir())?;
    init::add_missing(&path, &keys)?;
    project.record_base(&base)?;
    project.store.notify_waiters();

    console::print(&format!("config  {}\nbase    {base}", path.display()))?;
    console::print(&match (&proposal, &config.check) {
        (Some(proposal), _) => {
            format!("check   {} (proposed from {}; change it if it is wrong)", proposal.check, proposal.from)
        }
        (None, Some(check)) => format!("check   {check}"),
        (None, None) => {
            "check   none found; until you set `check`, agents' work waits for your review".to_owned()
        }
    })?;
    offer_guide(&args, &project.home, is_first)?;
    if let Some(blocker) = BranchTrust::load(&project)?.config_blocker() {
        console::say(&format!("workers will wait: {blocker}"));
    }
    console::say(
        "next: crank task create \"TITLE\" --supervision unsupervised && crank tmux --mode unsupervised",
    );
    Ok(())
}

fn offer_guide(args: &InitArgs, home: &Path, is_first: bool) -> Result<()> {
    if agents_md::is_in(home) {
        return Ok(());
    }
    let question = format!("Add a short section to {} that tells agents how to file tasks?", agents_md::FILE);
    if args.agents_md || (is_first && console::confirm(&question)?) {
        agents_md::add_to(home)?;
        return console::print(&format!("guide   {}", home.join(agents_md::FILE).display()));
    }
    console::say(&format!("`crank init --agents-md` adds a short section on crank to {}", agents_md::FILE));
    Ok(())
}
