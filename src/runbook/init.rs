//! Creates a runbook: locates the loop, infers what it can, asks for the rest and writes the file.

use std::path::Path;

use anyhow::Result;

use super::answers::{self, Answers, PartialAnswers};
use super::examples::{self, Catalogue};
use super::infer::{self, Machine};
use super::interview::IN_TERMINAL;
use super::locate::{self, Folder, RUNBOOK};
use super::render;
use crate::config::Config;
use crate::error::{failure, refused, usage};
use crate::sys::{console, files, text};

pub struct Request<'a> {
    /// The top of the checkout.
    pub top: &'a Path,
    pub config: &'a Config,
    pub name: Option<&'a str>,
    pub answers: Option<&'a Path>,
    pub force: bool,
}

pub struct Written {
    pub folder: Folder,
    pub answers: Answers,
}

/// Returns the loop with this name, or the only one, or the one that the person picks.
fn choose_loop(top: &Path, name: Option<&str>) -> Result<Folder> {
    if let Some(name) = name {
        let folder = Folder::named(top, name)?;
        folder.require_loop()?;
        return Ok(folder);
    }
    match &locate::loops(top)?[..] {
        [] => Err(failure(
            "there is no loop here: no folder in TASKS/ has both PROMPT.md and run-log.md",
            "make one with `crank supervisor new-loop NAME`, or use --fleet for crank's own workers",
        )),
        [only] => Folder::named(top, only),
        names if console::is_interactive() => Folder::named(top, &IN_TERMINAL.which_loop(names)?),
        names => Err(usage(
            format!("there are several loops: {}", names.join(", ")),
            "name one: crank supervisor init NAME",
        )),
    }
}

fn exists_already(folder: &Folder) -> anyhow::Error {
    let message = format!("{} exists, and is kept", folder.relative(RUNBOOK));
    refused(message, "edit it, or replace it with --force")
}

impl Request<'_> {
    /// Fails early if the runbook exists, so that nobody answers questions in vain.
    fn require_writable(&self, folder: &Folder) -> Result<()> {
        if !self.force && folder.path(RUNBOOK).symlink_metadata().is_ok() {
            return Err(exists_already(folder));
        }
        Ok(())
    }

    fn answers(&self, known: PartialAnswers, catalogue: &Catalogue, forbidden: &[String]) -> Result<Answers> {
        match self.answers {
            Some(file) => answers::read(file, known),
            None if console::is_interactive() => IN_TERMINAL.conduct(known, catalogue, forbidden),
            None => Err(usage(
                "the interview needs a terminal",
                "run it in one, or give the answers with --answers FILE (see `crank supervisor init --help`)",
            )),
        }
    }

    fn write(&self, folder: Folder, runbook: &str, answers: Answers) -> Result<Written> {
        let path = folder.path(RUNBOOK);
        if self.force {
            files::write_document(&path, runbook.as_bytes())?;
        } else if !files::create_document(&path, runbook.as_bytes())? {
            return Err(exists_already(&folder));
        }
        Ok(Written { folder, answers })
    }

    pub fn for_loop(&self) -> Result<Written> {
        let folder = choose_loop(self.top, self.name)?;
        self.require_writable(&folder)?;
        let facts = infer::facts(&folder, &Machine::observe(self.config))?;
        let answers = self.answers(facts.known.clone(), &examples::FOR_LOOP, &facts.forbidden)?;
        self.write(folder, &render::for_loop(&facts, &answers), answers)
    }

    /// Writes the runbook for the repository's workers, which run in the tmux session `session`.
    pub fn for_fleet(&self, session: &str) -> Result<Written> {
        let folder = Folder::named(self.top, self.name.unwrap_or(locate::FLEET))?;
        if folder.is_loop() {
            let name = text::quoted(&folder.name);
            return Err(refused(
                format!("{name} is a loop, and its folder is for its own runbook"),
                "name another folder: crank supervisor init NAME --fleet",
            ));
        }
        self.require_writable(&folder)?;
        let conventions = infer::conventions(&folder)?;
        let answers = self.answers(PartialAnswers::default(), &examples::FOR_FLEET, &[])?;
        let runbook = render::for_fleet(&folder, session, self.config, &conventions, &answers);
        self.write(folder, &runbook, answers)
    }
}
