//! `crank ask-for-help`: asks a person a question from inside a run.

use anyhow::Result;

use super::{RepoArg, report::deliver};
use crate::error::usage;
use crate::run::{self, Verb};

#[derive(clap::Args, Debug)]
pub struct AskForHelpArgs {
    /// The question, with everything needed to answer it
    #[arg(allow_hyphen_values = true)]
    question: String,
}

pub fn run(repo: &RepoArg, args: AskForHelpArgs) -> Result<()> {
    if args.question.trim().is_empty() {
        return Err(usage("the question is empty", "say what you need to know"));
    }
    deliver(repo, None, run::Report::new(Verb::NeedsDecision, Some(args.question)))
}
