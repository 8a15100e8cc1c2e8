//! `crank doctor`: everything that could keep work from running, each with its cure.

pub mod github;
pub mod plugin_keys;
pub mod try_commands;
pub mod watches;

use std::{collections::BTreeMap, path::Path, time::Duration};

use anyhow::Result;
use serde::Serialize;

use self::plugin_keys::{Key, Plugin};
use crate::agent;
use crate::config::Config;
use crate::error;
use crate::project::{BranchTrust, Project};
use crate::queue::{Board, Ownership, Phase};
use crate::report::cycles;
use crate::run::{Bucket, Lane};
use crate::store::Damaged;
use crate::sys::env::{self, VERSION};
use crate::sys::{git, process, text, tmux};
use crate::task::Task;
use crate::words;

words! {
    Health, "health" {
        Ok = "ok",
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Health,
    pub detail: String,
}

#[derive(Debug, Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn add(&mut self, check: &'static str, status: Health, detail: impl Into<String>) {
        self.0.push(Finding { check, status, detail: detail.into() });
    }

    /// `ok` with the result's text, or `fail` with its error.
    pub fn judge(&mut self, check: &'static str, result: Result<String>) {
        match result {
            Ok(detail) => self.add(check, Health::Ok, detail),
            Err(error) => self.add(check, Health::Fail, error::describe(&error)),
        }
    }

    /// One finding for each fault, or `ok` if there is none.
    fn add_each(&mut self, check: &'static str, faults: Vec<(Health, String)>, if_none: String) {
        if faults.is_empty() {
            self.add(check, Health::Ok, if_none);
        }
        faults.into_iter().for_each(|(status, detail)| self.add(check, status, detail));
    }
}

/// With `try_commands`, also runs `setup` and `check` on the base.
pub fn examine(project: Result<Project>, try_commands: bool) -> Findings {
    let mut findings = Findings::default();
    findings.judge("git", git::require());
    findings.judge("tmux", tmux::require());
    examine_plugin(&mut findings);
    findings.add_each(
        "binaries",
        binary_faults(),
        format!("all five are {VERSION}, in {}", env::bin_dir().display()),
    );
    if let Err(error) = project.and_then(|project| examine_project(&mut findings, &project, try_commands)) {
        findings.judge("repository", Err(error));
    }
    findings
}

/// Every command works without the plugin, so its absence is no fault.
fn examine_plugin(findings: &mut Findings) {
    let keys = match plugin_keys::load() {
        Ok(Plugin::Loaded(keys)) => keys,
        Ok(Plugin::NoServer) => return findings.add("plugin", Health::Ok, "no tmux server is running"),
        Ok(Plugin::NotLoaded) => {
            return findings.add(
                "plugin",
                Health::Ok,
                "not loaded, so there are no keys; see tpm-install.md",
            );
        }
        Err(error) => return findings.judge("plugin", Err(error)),
    };
    let (mut bound, mut faults) = (vec!["loaded".to_owned()], Vec::new());
    for (action, key) in keys {
        let cure = format!("choose another {action} key with `set -g {} KEY`", action.option());
        match key {
            Key::Bound(key) => bound.push(format!("prefix {key}: {action}")),
            Key::Off => {}
            Key::LeftAlone(key) => {
                faults.push(format!("prefix {key} was bound already, and is left alone; {cure}"))
            }
            Key::Lost(key) => {
                faults.push(format!("`{key}` is no key, or something else has bound it since; {cure}"))
            }
        }
    }
    findings.add("plugin", Health::Ok, bound.join("; "));
    faults.into_iter().for_each(|fault| findings.add("plugin", Health::Warn, fault));
}

fn version_of(binary: &Path) -> Option<String> {
    let mut command = process::command(binary);
    command.arg("--version");
    let output =
        process::capture(command, b"", Duration::from_secs(10)).ok().filter(process::Captured::succeeded)?;
    output.text().split_once(' ').map(|(_, version)| version.to_owned())
}

/// crank starts the binaries beside it, while scripts and agents may find others on `PATH`.
fn binary_faults() -> Vec<(Health, String)> {
    let mut faults = Vec::new();
    for name in env::BINARIES {
        let beside = env::binary(name);
        let on_path =
            which::which(name).ok().filter(|found| found.canonicalize().ok().as_ref() != Some(&beside));
        for binary in std::iter::once(beside).chain(on_path) {
            let fault = match version_of(&binary) {
                Some(version) if version == VERSION => continue,
                Some(version) => format!("is {version}, but this crank is {VERSION}"),
                None => "is missing, or does not run".to_owned(),
            };
            faults.push((
                Health::Fail,
                format!("{} {fault}; install all five again with scripts/install.sh", binary.display()),
            ));
        }
    }
    faults
}

fn examine_project(findings: &mut Findings, project: &Project, try_commands: bool) -> Result<()> {
    let board = Board::load(project)?;
    if project.tasks.dir().is_dir() {
        findings.add("repository", Health::Ok, project.home.display().to_string());
    } else {
        findings.add(
            "repository",
            Health::Warn,
            format!("{} has no .crank/; run `crank init`", project.home.display()),
        );
    }
    findings.judge("identity", project.git().require_identity().map(|()| "git can commit".to_owned()));
    findings.add_each(
        "tasks",
        task_faults(&board),
        format!("{}, all readable", text::pluralize(board.list.tasks.len(), "task")),
    );
    findings.add_each("state", state_faults(&board)?, project.store.dir().display().to_string());
    crate::doctor::watches::examine(findings, &board);
    let config = match project.config() {
        Ok(config) => config,
        Err(error) => {
            findings.judge("config", Err(error));
            return Ok(());
        }
    };
    match BranchTrust::load(project)?.config_blocker() {
        Some(objection) => {
            findings.add("config", Health::Warn, format!("workers claim nothing: {objection}"))
        }
        None => findings.add("config", Health::Ok, "valid"),
    }
    let base = project.base(&config).and_then(|base| project.require_base(&base).map(|_| base));
    let base_to_try = base.as_ref().ok().cloned().filter(|_| try_commands);
    findings.judge("base", base);
    examine_agents(findings, &board, &config);
    crate::doctor::github::examine(findings, project, &config)?;
    let shared_target = env::get("CARGO_TARGET_DIR").filter(|dir| Path::new(dir).is_absolute());
    match &config.check {
        // cargo judges by file times, so it takes one worktree's build for another's and can pass broken code.
        Some(check)
            if shared_target.is_some() && check.contains("cargo") && !check.contains("CARGO_TARGET_DIR") =>
        {
            let cure = format!("set check = \"CARGO_TARGET_DIR=target {check}\"");
            findings.add(
                "check",
                Health::Warn,
                format!("all worktrees share CARGO_TARGET_DIR, so it can pass broken code; {cure}"),
            );
        }
        Some(check) => findings.add("check", Health::Ok, check),
        None => findings.add(
            "check",
            Health::Warn,
            "none, so agents' work waits for review; set `check` in .crank/config.toml",
        ),
    }
    base_to_try.map_or(Ok(()), |base| try_commands::run(findings, project, &config, &base))
}

fn unfinished<'b>(board: &'b Board) -> impl Iterator<Item = &'b Task> {
    board.list.tasks.iter().filter(|task| !board.phase_of(task).is_over())
}

fn task_faults(board: &Board) -> Vec<(Health, String)> {
    let path = |id: &str| board.project.tasks.path_of_invalid(id);
    let invalid = board
        .list
        .invalid
        .iter()
        .map(|file| (Health::Fail, format!("{}: {}", path(&file.id).display(), file.problem)));
    let mut faults: Vec<_> = invalid.collect();
    for task in unfinished(board) {
        for id in board.blockers(task) {
            let fate = match board.phase(id) {
                None => "does not exist",
                Some(Phase::Cancelled) => "is cancelled",
                Some(_) => continue,
            };
            faults.push((
                Health::Warn,
                format!("{0} depends on {id}, which {fate}; see `crank why {0}`", task.id),
            ));
        }
    }
    let stuck = cycles::stuck(board, unfinished(board).map(|task| &*task.id).collect());
    faults.extend(stuck.first().map(|first| {
        (
            Health::Warn,
            format!(
                "a cycle of dependencies holds up {}; see `crank why {first}`",
                text::abbreviate_list(&stuck)
            ),
        )
    }));
    faults
}

fn state_faults(board: &Board) -> Result<Vec<(Health, String)>> {
    let cure = "`crank retry ID` sets it aside and keeps its worktree";
    let runs = board.runs.damaged.iter().map(|damaged| format!("{}; {cure}", damaged.cause));
    let mut faults: Vec<_> =
        runs.chain(board.project.store.damaged_ledger_entries()?).map(|it| (Health::Fail, it)).collect();
    faults.extend(finished_faults(board)?);
    let orphans = board.runs.with(Ownership::Orphaned);
    faults.extend(orphans.map(|run| {
        (
            Health::Warn,
            format!("the worker of {} has died; any worker, or `crank tick`, recovers it", run.task_id),
        )
    }));
    Ok(faults)
}

/// Only the record of a failure that still stands is needed. The others are history.
fn finished_faults(board: &Board) -> Result<Vec<(Health, String)>> {
    let state = &board.project.store;
    let fault = |Damaged { id, lane, bucket, cause }| {
        let has_failed_in_it = |task: &&Task| {
            id.is_of(&task.id)
                && board.phase_of(task) == Phase::Failed
                && board.history(&task.id).last_run.as_ref() == Some(&id)
        };
        match board.list.tasks.iter().find(has_failed_in_it).map(|task| text::quoted(&task.id)) {
            Some(task) => (
                Health::Fail,
                format!("{cause}; `crank retry {task}` or `crank task close {task}` goes on without it"),
            ),
            None => (
                Health::Warn,
                format!(
                    "{cause}; that run is over, so you can remove {}",
                    state.run_dir(lane, bucket, &id).display()
                ),
            ),
        }
    };
    Ok(state
        .run_ids(Lane::Work, Bucket::Done)?
        .iter()
        .filter_map(|id| state.finished_damage(id))
        .map(fault)
        .collect())
}

/// An agent that some task needs must work. The default is only a warning while no task needs it.
fn examine_agents(findings: &mut Findings, board: &Board, config: &Config) {
    let mut needed_by: BTreeMap<Option<&str>, Vec<&str>> = BTreeMap::from([(None, Vec::new())]);
    for task in unfinished(board).filter(|task| task.run.is_none()) {
        needed_by.entry(task.coding_agent.as_deref()).or_default().push(&task.id);
    }
    for (name, tasks) in needed_by {
        let mut modes = tasks.iter().filter_map(|id| Some(board.list.task(id)?.supervision));
        let able = |agent: agent::Agent| {
            modes.try_for_each(|mode| agent.adapter.require(config.permissions.of(mode))).map(|()| agent)
        };
        match agent::choose(config, &board.project.home, name).and_then(able) {
            Ok(agent) => findings.add(
                "agent",
                Health::Ok,
                agent.name + if name.is_none() { " (the default)" } else { "" },
            ),
            Err(error) if tasks.is_empty() => {
                let status = if config.agent.is_some() { Health::Fail } else { Health::Warn };
                findings.add("agent", status, error::describe(&error));
            }
            Err(error) => findings.add(
                "agent",
                Health::Fail,
                format!("for {}: {}", text::abbreviate_list(&tasks), error::describe(&error)),
            ),
        }
    }
}
