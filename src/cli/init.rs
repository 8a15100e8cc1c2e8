//! `crank init`: creates .crank/ and its config.

use std::path::Path;

use anyhow::Result;

use super::{RepoArg, require_person};
use crate::agent::agents_md;
use crate::config::{self, init};
use crate::project::{BranchTrust, Project};
use crate::sys::{console, files, git, text};

#[derive(clap::Args, Debug)]
pub struct InitArgs {
    /// Add a short section about crank to AGENTS.md without asking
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
        console::say(&format!("crank now uses the tasks here, and no longer those in {old_dir}"));
    }
    let project = Project::with_home(found.paths, found.store, home);
    let config = project.config()?;
    let base = project.base(&config)?;
    let path = project.tasks.dir().join(config::FILE_NAME);
    let is_first = !path.exists();
    let existing = init::existing_keys(&path)?;
    let proposal = init::propose_for(&project.home)?;
    let missing = proposal.missing_from(&existing);
    // A config with a check is in use. A key that it lacks may have been removed on purpose.
    let is_in_use = existing.contains_key("check");
    let mut keys = vec![("base", base.as_str().into())];
    if !is_in_use {
        keys.extend(missing.iter().cloned());
    }
    files::make_dir(project.tasks.dir())?;
    init::add_missing(&path, &keys)?;
    project.record_base(&base)?;
    project.ignore_local_config()?;
    project.store.notify_waiters();

    print_row("config", &path.display().to_string())?;
    print_row("base", &base)?;
    print_commands(&init::existing_keys(&path)?)?;
    if !missing.is_empty() {
        explain_proposal(&proposal, &missing, is_in_use);
    }
    offer_guide(&args, &project.home, is_first)?;
    if let Some(blocker) = BranchTrust::load(&project)?.config_blocker() {
        console::say(&format!("workers cannot start tasks yet: {blocker}"));
    }
    console::say(
        "next: run `crank doctor --try` to test this, then `crank add \"TITLE\" --start` for a first task",
    );
    Ok(())
}

fn print_row(name: &str, value: &str) -> Result<()> {
    console::print(&format!("{name:<13} {}", text::sanitize_line(value)))
}

fn print_commands(config: &toml::Table) -> Result<()> {
    for (key, meaning) in [
        ("setup", "installs dependencies in each task's worktree"),
        ("check", "must pass before work lands"),
        ("keep", "stays in the worktree for the next task"),
        ("setup_inputs", "`setup` runs again when these files change"),
    ] {
        let value = match config.get(key) {
            Some(toml::Value::String(command)) => command.trim().to_owned(),
            Some(list) => list.to_string(),
            None => String::new(),
        };
        if !value.is_empty() {
            print_row(key, &value)?;
            if console::is_terminal() {
                print_row("", &format!("({meaning})"))?;
            }
        } else if key == "check" {
            print_row(key, "none found; until you set `check`, you must review all work by agents")?;
        }
    }
    Ok(())
}

fn explain_proposal(proposal: &init::Proposal, missing: &[(&str, toml_edit::Value)], is_in_use: bool) {
    let from = proposal.from.join(", ");
    if is_in_use {
        console::say(&format!(
            "your config was not changed; based on {from}, you could add these lines at the top:"
        ));
        let lines: String = missing.iter().map(|(key, value)| format!("  {key} = {value}\n")).collect();
        console::write_stderr(text::sanitize(&lines).as_bytes());
    } else {
        let keys: Vec<&str> = missing.iter().map(|(key, _)| *key).collect();
        console::say(&format!(
            "crank guessed {} from {from}; if any of that is wrong, edit the config",
            keys.join(", ")
        ));
    }
}

fn offer_guide(args: &InitArgs, home: &Path, is_first: bool) -> Result<()> {
    if agents_md::is_in(home) {
        return Ok(());
    }
    let question =
        format!("Write a short section in {} that tells agents how to file tasks?", agents_md::FILE);
    if args.agents_md || (is_first && console::confirm(&question)?) {
        agents_md::add_to(home)?;
        return print_row("guide", &home.join(agents_md::FILE).display().to_string());
    }
    console::say(&format!("to tell agents about crank in {}, run `crank init --agents-md`", agents_md::FILE));
    Ok(())
}
