//! What agents and scripts say about their task: `done`, `ask-for-help` and `report`.

use anyhow::Result;
use clap::Args;

use super::RepoArg;
use crate::error::{refused, usage};
use crate::queue::shell_claim;
use crate::run::{self, Verb};
use crate::store::Store;
use crate::store::inbox::{Inbox, Message};
use crate::sys::{console, env};
use crate::words::Supervision;

#[derive(Args, Debug)]
pub struct Done {
    /// A task claimed with crank-claim; inside a run it is not needed
    id: Option<String>,
    /// What was done; it becomes the body of the commit message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Nothing had to change
    #[arg(long)]
    no_changes: bool,
}

#[derive(Args, Debug)]
pub struct AskForHelp {
    /// The question, with all that is needed to answer it
    #[arg(allow_hyphen_values = true)]
    question: String,
}

#[derive(Args, Debug)]
pub struct Report {
    /// All but `working` end the attempt
    verb: Verb,
    /// What you are doing, or why you stop
    note: Option<String>,
    /// A task claimed with crank-claim; inside a run it is not needed
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

impl Done {
    pub fn run(self, place: &RepoArg) -> Result<()> {
        deliver(
            place,
            self.id,
            run::Report { no_changes: self.no_changes, ..run::Report::new(Verb::Done, self.note) },
        )
    }
}

impl AskForHelp {
    pub fn run(self, place: &RepoArg) -> Result<()> {
        if self.question.trim().is_empty() {
            return Err(usage("the question is empty", "say what you need to know"));
        }
        deliver(place, None, run::Report::new(Verb::NeedsDecision, Some(self.question)))
    }
}

impl Report {
    pub fn run(self, place: &RepoArg) -> Result<()> {
        deliver(place, self.task, run::Report::new(self.verb, self.note))
    }
}

/// Inside a run this only compares the token and appends a line, which works in any sandbox.
fn deliver(place: &RepoArg, id: Option<String>, report: run::Report) -> Result<()> {
    let Some(token) = env::get(env::RUN) else {
        let id = id.or_else(|| env::get(env::TASK_ID)).ok_or_else(|| {
            usage(
                "this is not inside a run, and no task was named",
                "use `crank done ID` or `crank report VERB --task ID`",
            )
        })?;
        return shell_claim::report(&place.project()?, &id, report);
    };
    let state = match env::get(env::STATE) {
        Some(dir) => Store::open(dir.into())?,
        None => place.project()?.store,
    };
    let run = state.run_with_token(&token)?;
    if let Some(id) = id.filter(|id| *id != run.task_id) {
        return Err(refused(
            format!("this run is for {}, and cannot report on {id}", run.task_id),
            "leave the id out",
        ));
    }
    if report.verb == Verb::NeedsDecision && run.mode == Supervision::Unsupervised {
        return Err(refused(
            "nobody can answer: this run is unsupervised",
            "decide for yourself and say so in your note, or run `crank report blocked \"WHY\"`",
        ));
    }
    let ends_attempt = report.verb.ends_attempt();
    Inbox::of(&state, &run).post(Message::Report(report))?;
    if ends_attempt {
        console::say("Reported. Stop here: crank takes over.");
    }
    Ok(())
}
