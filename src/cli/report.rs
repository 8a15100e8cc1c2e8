//! `crank report`: delivers an agent's or a script's report on its task.

use anyhow::Result;

use super::{RepoArg, powers};
use crate::error::{refused, usage};
use crate::project::Project;
use crate::queue::shell_claim;
use crate::run::{self, Verb};
use crate::store::Store;
use crate::store::inbox::{Inbox, Message};
use crate::sys::{console, env, text};
use crate::team;
use crate::words::Supervision;

#[derive(clap::Args, Debug)]
pub struct ReportArgs {
    /// Anything but `working` ends the session
    verb: Verb,
    /// What you are doing, or why you are stopping
    #[arg(allow_hyphen_values = true)]
    note: Option<String>,
    /// A task claimed with crank-claim; an agent needs no id
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

pub fn run(repo: &RepoArg, args: ReportArgs) -> Result<()> {
    deliver(repo, args.task, run::Report::new(args.verb, args.note))
}

/// Delivers a report. Inside a run it only checks the token and appends a line, which works in any sandbox.
pub fn deliver(repo: &RepoArg, id: Option<String>, report: run::Report) -> Result<()> {
    text::require_short("note", report.note.as_deref().unwrap_or_default())?;
    text::require_short("commit message", report.message.as_deref().unwrap_or_default())?;
    let Some(token) = env::get(env::RUN) else {
        powers::refuse_agent(repo)?;
        let hint = "use `crank done ID` or `crank report VERB --task ID`";
        let no_task = || usage("no task was named, and this command is not running inside one", hint);
        let id = id.or_else(|| env::get(env::TASK_ID)).ok_or_else(no_task)?;
        return report_on_claim(&repo.project()?, &id, report);
    };
    let store = match env::get(env::STATE) {
        Some(dir) => Store::open(dir.into())?,
        None => repo.project()?.store,
    };
    let run = store.run_with_token(&token)?;
    if let Some(id) = id.filter(|id| *id != run.task_id) {
        let problem = format!("this run belongs to {}, so it cannot report on {id}", run.task_id);
        return Err(refused(problem, "omit the id"));
    }
    if report.verb == Verb::NeedsDecision && run.mode == Supervision::Unsupervised {
        return Err(refused(
            "nobody can answer, because this run is unsupervised",
            "decide for yourself and say so in your note, or run `crank report blocked \"WHY\"`",
        ));
    }
    let ends_attempt = report.verb.ends_attempt();
    Inbox::of(&store, &run).post(Message::Report(report))?;
    if ends_attempt {
        console::say("Reported. Stop here: crank takes over.");
    }
    Ok(())
}

fn report_on_claim(project: &Project, id: &str, report: run::Report) -> Result<()> {
    // This ends a claim that a teammate has taken over.
    if report.verb.ends_attempt() {
        team::catch_up(project);
    }
    shell_claim::report(project, id, report)?;
    team::settle(project);
    Ok(())
}
