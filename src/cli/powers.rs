//! What a run may do with crank's commands. This guards against mistakes, and not against an attacker.

use anyhow::Result;

use super::RepoArg;
use crate::error::refused;
use crate::run::Run;
use crate::store::Store;
use crate::sys::env;

const HINT: &str =
    "an agent may report (`crank done`, `crank report`), look, and file drafts (`crank task create`)";

/// Returns the run whose agent has started this process, directly or not. It needs none of the run's variables.
pub fn calling_agent(repo: &RepoArg) -> Option<Run> {
    let own_store = env::get(env::STATE).and_then(|dir| Store::open(dir.into()).ok());
    let stores = own_store.into_iter().chain(repo.project().ok().map(|project| project.store));
    let is_caller = |run: &Run| {
        run.has_agent_running()
            && (env::get(env::MARK) == Some(run.mark())
                || run.child.as_ref().is_some_and(|agent| agent.is_ancestor()))
    };
    stores.filter_map(|store| store.unfinished().ok()).flat_map(|found| found.runs).find(is_caller)
}

/// Refuses a command that does more than report, look or file a draft, if an agent has given it.
pub fn refuse_agent(repo: &RepoArg) -> Result<()> {
    match calling_agent(repo) {
        Some(run) => Err(refused(
            format!(
                "this command is for a person, not for a run; it comes from the agent of {}",
                run.task_id
            ),
            HINT,
        )),
        None => Ok(()),
    }
}

/// Refuses the command in any run: not even a task's own command may approve, answer or close work.
pub fn require_person(what: &str) -> Result<()> {
    if env::get(env::RUN).is_none() {
        return Ok(());
    }
    Err(refused(
        format!("`crank {what}` is for a person, not for a run"),
        "report with `crank done` or `crank report`",
    ))
}
