//! Creates a runbook: locates the loop, reads what its files say, asks for the rest and writes the file.

use std::path::Path;

use anyhow::Result;

use super::answers::{self, Answers, Corrections, PartialAnswers};
use super::facts::LoopFacts;
use super::generated::Machine;
use super::interview::IN_TERMINAL;
use super::locate::{self, Location, PATH_HINT, RUNBOOK};
use super::{checkout::Checkout, infer::Findings};
use super::{examples, render};
use crate::config::Config;
use crate::error::{failure, refused, usage};
use crate::sys::{console, files, text};

pub struct Request<'a> {
    /// The top of the checkout.
    pub top: &'a Path,
    pub config: &'a Config,
    /// A name in `TASKS/`, or a path.
    pub name: Option<&'a str>,
    pub answers: Option<&'a Path>,
    pub force: bool,
}

pub struct Written {
    pub location: Location,
    pub answers: Answers,
    /// The fleet has none.
    pub facts: Option<LoopFacts>,
}

fn no_loop(top: &Path) -> Result<anyhow::Error> {
    let mut prompts = Checkout::list(top)?.paths;
    prompts.retain(|path| locate::is_prompt_name(path));
    prompts.sort_by_key(|path| path.matches('/').count());
    let by_path = if prompts.is_empty() {
        PATH_HINT.to_owned()
    } else {
        format!("give the path of the loop's prompt (found: {})", text::abbreviate_list(&prompts))
    };
    Ok(failure(
        "there is no loop in TASKS/",
        format!(
            "{by_path}, create a loop with `crank supervisor new-loop NAME`, or use --fleet for crank's workers"
        ),
    ))
}

/// Returns the only loop in `TASKS/`, or the one that the user picks.
fn choose_loop(top: &Path) -> Result<Location> {
    let names = locate::loops(top)?;
    // Scripts rely on a prompt with a run log being chosen over prompts without one.
    let logged = locate::names_in_tasks(top, |it| it.has_prompt() && it.has_run_log())?;
    match (&names[..], &logged[..]) {
        ([], _) => Err(no_loop(top)?),
        ([only], _) | (_, [only]) => Location::named(top, only),
        _ if console::is_interactive() => Location::named(top, &IN_TERMINAL.which_loop(&names)?),
        _ => Err(usage(
            format!("there are several loops: {}", names.join(", ")),
            "name one: crank supervisor init NAME",
        )),
    }
}

fn exists_already(location: &Location) -> anyhow::Error {
    refused(format!("{} already exists", location.relative(RUNBOOK)), "edit it, or replace it with --force")
}

fn require_terminal() -> Result<()> {
    if console::is_interactive() {
        return Ok(());
    }
    Err(usage(
        "the interview needs a terminal",
        "run it in one, or give the answers with --answers FILE (see `crank supervisor init --help`)",
    ))
}

impl Request<'_> {
    /// Fails early if the runbook exists, so that nobody answers questions in vain.
    fn require_writable(&self, location: &Location) -> Result<()> {
        if !self.force && location.path(RUNBOOK).symlink_metadata().is_ok() {
            return Err(exists_already(location));
        }
        Ok(())
    }

    fn write(&self, location: &Location, runbook: &str) -> Result<()> {
        let path = location.path(RUNBOOK);
        if self.force {
            files::write_document(&path, runbook.as_bytes())?;
        } else if !files::create_document(&path, runbook.as_bytes())? {
            return Err(exists_already(location));
        }
        Ok(())
    }

    pub fn for_loop(&self) -> Result<Written> {
        let location = match self.name {
            Some(typed) => Location::find(self.top, typed)?,
            None => choose_loop(self.top)?,
        };
        location.require_prompt()?;
        self.require_writable(&location)?;
        let findings = Findings::read(&location)?;
        let machine = Machine::observe(self.config);
        let known = findings.known.clone();
        let (answers, corrections) = if let Some(file) = self.answers {
            answers::read(file, known)?
        } else {
            require_terminal()?;
            let corrections = IN_TERMINAL.confirm(&findings, &machine)?;
            (IN_TERMINAL.conduct(known, &examples::FOR_LOOP)?, corrections)
        };
        let facts = LoopFacts::settle(&findings, &machine, &corrections);
        self.write(&location, &render::for_loop(&findings, &facts, &answers))?;
        Ok(Written { location, answers, facts: Some(facts) })
    }

    fn fleet_answers(&self) -> Result<Answers> {
        let Some(file) = self.answers else {
            require_terminal()?;
            return IN_TERMINAL.conduct(PartialAnswers::default(), &examples::FOR_FLEET);
        };
        let (answers, corrections) = answers::read(file, PartialAnswers::default())?;
        if corrections != Corrections::default() {
            return Err(usage(
                format!("{} has keys that describe a loop, and the fleet is not one", file.display()),
                "keep only golden_rule, stance, budget, out_of_scope and triggers",
            ));
        }
        Ok(answers)
    }

    /// Writes the runbook for the repository's workers, which run in the tmux session `session`.
    pub fn for_fleet(&self, session: &str) -> Result<Written> {
        let location = Location::named(self.top, self.name.unwrap_or(locate::FLEET))?;
        if location.has_prompt() {
            return Err(refused(
                format!("{} is a loop, and its directory is for its own runbook", location.argument()),
                "name another directory: crank supervisor init NAME --fleet",
            ));
        }
        self.require_writable(&location)?;
        let answers = self.fleet_answers()?;
        let runbook = render::for_fleet(&location, session, self.config, &location.guides(), &answers);
        self.write(&location, &runbook)?;
        Ok(Written { location, answers, facts: None })
    }
}
