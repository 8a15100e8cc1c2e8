//! What a run may do with crank's commands. This guards against mistakes, and not against an attacker.

use std::time::Duration;

use anyhow::Result;

use super::RepoArg;
use crate::error::refused;
use crate::project::Project;
use crate::run::Run;
use crate::store::Store;
use crate::store::inbox::{AttemptToken, DraftRequest, Inbox, Receipt, Refusal};
use crate::sys::{console, env, files, text};
use crate::task::NewTask;

const HINT: &str = "an agent may report (`crank done`, `crank report`), read the status, and file drafts (`crank add`; \
     reuse an `--id` to replace one)";

/// A worker answers within a second, unless it is frozen or dead.
const RECEIPT_TIMEOUT: Duration = Duration::from_secs(10);

/// The run whose agent has given the command.
pub struct Caller {
    pub run: Run,
    store: Store,
}

impl Caller {
    pub fn is_in(&self, project: &Project) -> bool {
        files::identity(self.store.dir()) == files::identity(project.store.dir())
    }

    /// Has the run's worker file the draft, or withdraw it if there is no `task`.
    pub fn request_draft(&self, id: &str, task: Option<NewTask>) -> Result<()> {
        let request =
            DraftRequest { request: text::random_name(12), id: id.to_owned(), task: task.map(Box::new) };
        match Inbox::of(&self.store, &self.run).ask(request, RECEIPT_TIMEOUT)? {
            Some(Receipt { refusal: Some(Refusal { message, hint }), .. }) => {
                return Err(refused(message, hint));
            }
            Some(_) => {}
            None => {
                console::say("the worker has not replied yet; your request is saved, so do not repeat it")
            }
        }
        Ok(())
    }
}

/// Returns the run whose agent has started this process, directly or not. It needs none of the run's variables.
pub fn calling_agent(repo: &RepoArg) -> Option<Caller> {
    let own_store = env::get(env::STATE).and_then(|dir| Store::open(dir.into()).ok());
    let mut stores = own_store.into_iter().chain(repo.project().ok().map(|project| project.store));
    let is_caller = |run: &Run| {
        run.has_agent_running()
            && (env::get(env::MARK) == Some(run.mark())
                || AttemptToken::of(run).is_some_and(|token| env::get(env::RUN) == Some(token.to_string()))
                || run.child.as_ref().is_some_and(|agent| agent.is_ancestor()))
    };
    stores.find_map(|store| {
        Some(Caller { run: store.unfinished().ok()?.runs.into_iter().find(is_caller)?, store })
    })
}

/// Refuses a command that does more than report, look or file a draft, if an agent has given it.
pub fn refuse_agent(repo: &RepoArg) -> Result<()> {
    match calling_agent(repo) {
        Some(Caller { run, .. }) => Err(refused(
            format!("only a person may run this command, and it came from the agent of {}", run.task_id),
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
        format!("only a person may run `crank {what}`, and it came from a running task"),
        "report with `crank done` or `crank report`",
    ))
}
