//! `crank doctor`: checks everything that could keep work from running, and says how to fix it.

mod board;
mod config;
mod findings;
mod github;
pub mod plugin_keys;
mod rehearsal;
mod sandbox;
mod team;
mod try_sandbox;

use std::{path::Path, time::Duration};

use anyhow::Result;

pub use self::findings::{Finding, Findings, Health};
use crate::project::Project;
use crate::queue::Board;
use crate::report::gaps;
use crate::sys::env::{self, VERSION};
use crate::sys::{git, process, tmux};
use crate::task::FOLDER_NAME;

const VERSION_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs every check. With `try_commands`, it also rehearses a task on the base branch.
pub fn examine(project: Result<Project>, try_commands: bool) -> Findings {
    let mut findings = Findings::default();
    findings.add_result("git", git::require());
    findings.add_result("tmux", tmux::require());
    if let Err(error) = plugin_keys::examine(&mut findings) {
        findings.add_result("plugin", Err(error));
    }
    examine_binaries(&mut findings);
    if let Err(error) = project.and_then(|project| examine_project(&mut findings, &project, try_commands)) {
        findings.add_result("repository", Err(error));
    }
    findings
}

fn version_of(binary: &Path) -> Option<String> {
    let mut command = process::command(binary);
    command.arg("--version");
    let output = process::capture(command, b"", VERSION_TIMEOUT).ok().filter(process::Captured::succeeded)?;
    output.text().split_once(' ').map(|(_, version)| version.to_owned())
}

/// Checks the binaries beside this one, which crank starts, and those on `PATH`, which scripts and agents do.
fn examine_binaries(findings: &mut Findings) {
    for name in env::BINARIES {
        let beside = env::binary(name);
        let on_path =
            which::which(name).ok().filter(|path| path.canonicalize().ok().as_ref() != Some(&beside));
        for binary in std::iter::once(beside).chain(on_path) {
            let problem = match version_of(&binary) {
                Some(version) if version == VERSION => continue,
                Some(version) => format!("is {version}, but this crank is {VERSION}"),
                None => "is missing or does not run".to_owned(),
            };
            let fix = "reinstall crank with scripts/install.sh";
            findings.add("binaries", Health::Fail, format!("{} {problem}; {fix}", binary.display()));
        }
    }
    findings.ok_if_none("binaries", format!("all are version {VERSION}, in {}", env::bin_dir().display()));
}

fn examine_project(findings: &mut Findings, project: &Project, try_commands: bool) -> Result<()> {
    let board = Board::load(project)?;
    let home = project.home.display();
    if project.git().read_only().and_then(|git| git.leaves_out(FOLDER_NAME)).unwrap_or(false) {
        let problem = "your sparse checkout excludes .crank/, so git removes the tasks and the config";
        findings.add("repository", Health::Warn, format!("{problem}; run `git sparse-checkout add .crank`"));
    } else if !project.tasks.dir().is_dir() {
        findings.add("repository", Health::Warn, format!("{home} has no .crank/; run `crank init`"));
    }
    findings.ok_if_none("repository", home.to_string());
    findings.add_result("identity", project.git().require_identity().map(|()| "git can commit".to_owned()));
    if let Some(disk) = project.low_disk() {
        findings.add("disk", Health::Warn, format!("unsupervised workers start no tasks: {disk}"));
    }
    board::examine_tasks(findings, &board);
    board::examine_store(findings, &board)?;
    board::examine_watches(findings, &board);
    let config = match project.config() {
        Ok(config) => config,
        Err(error) => {
            findings.add_result("config", Err(error));
            return Ok(());
        }
    };
    config::examine(findings, project, &config)?;
    team::examine(findings, project, &config)?;
    let base = project.base(&config).and_then(|base| project.require_base(&base).map(|_| base));
    let valid_base = base.as_ref().ok().cloned();
    match gaps::in_base(project, &config) {
        Some(behind) => findings.add("base", Health::Warn, behind),
        None => findings.add_result("base", base),
    }

    board::examine_named_files(findings, &board, &config);
    board::examine_agents(findings, &board, &config);
    github::examine(findings, project, &config)?;
    config::examine_check(findings, project, &config);
    let can_run = sandbox::examine(findings, &project.home, &config)?;
    match valid_base {
        Some(base) if try_commands && can_run => rehearsal::run(findings, project, &config, &base),
        _ => Ok(()),
    }
}
