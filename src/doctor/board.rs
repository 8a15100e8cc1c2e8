//! Checks what the board holds: tasks, their agents, stored runs and watches.

use std::collections::BTreeMap;

use anyhow::Result;

use super::findings::{Findings, Health};
use crate::agent;
use crate::config::Config;
use crate::error;
use crate::project::Search;
use crate::queue::dependency_cycles;
use crate::queue::{Board, Ownership, Phase};
use crate::report::gaps;
use crate::run::{Bucket, Lane};
use crate::sys::text;
use crate::task::Task;
use crate::watch::{Owner, Watches};

fn unfinished<'b>(board: &'b Board) -> impl Iterator<Item = &'b Task> {
    board.list.tasks.iter().filter(|task| !board.phase_of(task).is_over())
}

/// Returns why a task will never close, if it is missing or cancelled.
fn why_gone(board: &Board, id: &str) -> Option<&'static str> {
    match board.phase(id) {
        None => Some("does not exist"),
        Some(Phase::Cancelled) => Some("is cancelled"),
        Some(_) => None,
    }
}

pub fn examine_tasks(findings: &mut Findings, board: &Board) {
    for file in &board.list.invalid {
        let path = board.project.tasks.path_of_invalid(&file.id);
        findings.add("tasks", Health::Fail, format!("{}: {}", path.display(), file.problem));
    }
    for task in unfinished(board) {
        for id in board.blockers(task) {
            let Some(gone) = why_gone(board, id) else { continue };
            let detail = format!("{0} depends on {id}, which {gone}; see `crank why {0}`", task.id);
            findings.add("tasks", Health::Warn, detail);
        }
    }
    let stuck = dependency_cycles::stuck(board, unfinished(board).map(|task| &*task.id).collect());
    if let Some(first) = stuck.first() {
        let ids = text::abbreviate_list(&stuck);
        let detail = format!("a dependency cycle blocks {ids}; see `crank why {first}`");
        findings.add("tasks", Health::Warn, detail);
    }
    for task in unfinished(board) {
        for problem in &task.unread {
            findings.add("tasks", Health::Warn, format!("in {}, {problem}", task.id));
        }
    }
    for folder in board.project.unread_folders(&board.list, Search::Everywhere) {
        findings.add("tasks", Health::Warn, folder.to_string());
    }
    let count = text::pluralize(board.list.tasks.len(), "task");
    findings.ok_if_none("tasks", format!("{count}, all valid"));
}

/// Warns of the uncommitted files that unfinished tasks name.
pub fn examine_named_files(findings: &mut Findings, board: &Board, config: &Config) {
    for warning in gaps::in_tasks(board.project, config, unfinished(board)) {
        findings.add("files", Health::Warn, warning);
    }
}

pub fn examine_store(findings: &mut Findings, board: &Board) -> Result<()> {
    let store = &board.project.store;
    let ledger_errors = store.damaged_ledger_entries()?;
    let finished = store.run_ids(Lane::Work, Bucket::Done)?;
    let fix = "run `crank retry ID` to start a new run in the same worktree";
    let run_errors = board.runs.damaged.iter().map(|damaged| format!("{}; {fix}", damaged.cause));
    for error in run_errors.chain(ledger_errors) {
        findings.add("state", Health::Fail, error);
    }
    for id in finished {
        let Err(error) = store.finished_run(&id) else { continue };
        // Only the last run of a task that is still failed is needed. The others are history.
        let needs_record = |task: &&Task| {
            id.is_of(&task.id)
                && board.phase_of(task) == Phase::Failed
                && board.history(&task.id).last_run.as_ref() == Some(&id)
        };
        if let Some(task) = board.list.tasks.iter().find(needs_record).map(|task| text::quoted(&task.id)) {
            let fix = format!("run `crank retry {task}` or `crank task close {task}` to continue without it");
            findings.add("state", Health::Fail, format!("{error:#}; {fix}"));
        } else {
            let fix = format!("you can remove {}", store.run_dir(Lane::Work, Bucket::Done, &id).display());
            findings.add("state", Health::Warn, format!("{error:#}; that run has finished, so {fix}"));
        }
    }
    for id in board.runs.with(Ownership::Orphaned).map(|run| &run.task_id) {
        let detail = format!("the worker of {id} died; any worker or `crank tick` will recover the task");
        findings.add("state", Health::Warn, detail);
    }
    findings.ok_if_none("state", store.dir().display().to_string());
    Ok(())
}

pub fn examine_watches(findings: &mut Findings, board: &Board) {
    let watches = match Watches::load(board.project) {
        Ok(watches) => watches,
        Err(error) => return findings.add_result("watches", Err(error)),
    };
    for watch in &watches.valid {
        let name = &watch.name;
        if let Some(error) = watch.progress.last_error() {
            findings.add("watches", Health::Warn, format!("{name}: {error}"));
        } else if let Owner::Task(id) = &watch.definition.owner
            && let Some(gone) = why_gone(board, id)
        {
            let detail =
                format!("{name}: its task {id} {gone}; run `crank watch rm {name}` to remove the watch");
            findings.add("watches", Health::Warn, detail);
        } else {
            findings.add("watches", Health::Ok, name);
        }
    }
    for damaged in watches.damaged {
        findings.add("watches", Health::Fail, damaged.cause);
    }
}

/// Checks each agent that a task needs. A missing default is only a warning while nothing asks for it.
pub fn examine_agents(findings: &mut Findings, board: &Board, config: &Config) {
    if let Err(error) = agent::require_reviewer(config, &board.project.home) {
        findings.add("agent", Health::Fail, format!("for [review]: {}", error::describe(&error)));
    }
    let mut needed_by: BTreeMap<Option<&str>, Vec<&Task>> = BTreeMap::from([(None, Vec::new())]);
    for task in unfinished(board).filter(|task| task.run.is_none()) {
        needed_by.entry(agent::named_in(config, task)).or_default().push(task);
    }
    for (name, tasks) in needed_by {
        let usable = agent::choose(config, &board.project.home, name).and_then(|agent| {
            tasks.iter().try_for_each(|task| agent.require(config.permissions.of(task.supervision)))?;
            Ok(agent.name + if name.is_none() { " (the default)" } else { "" })
        });
        match usable {
            Err(error) if !tasks.is_empty() => {
                let ids = text::abbreviate_list(&Vec::from_iter(tasks.iter().map(|task| &task.id)));
                findings.add("agent", Health::Fail, format!("for {ids}: {}", error::describe(&error)));
            }
            Err(error) if config.agent.is_none() => {
                findings.add("agent", Health::Warn, error::describe(&error))
            }
            result => findings.add_result("agent", result),
        }
    }
}
