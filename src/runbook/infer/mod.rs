//! Reads what a loop's documents say about it, and leaves out what is uncertain.

mod commands;
mod docs;
mod sections;
mod signals;
mod state_files;
#[cfg(test)]
mod tests;

use anyhow::Result;

pub use self::{commands::Command, sections::Sections, state_files::StateFile};
use super::script::{self, Script};
use super::{answers::PartialAnswers, cap::Cap, checkout::Checkout, locate::Location, signal::Signal};

pub struct Findings {
    pub location: Location,
    pub other_loops: Vec<String>,
    /// The launch command, if it is certain.
    pub launch: Option<Command>,
    /// Every command that may be the launch command.
    pub candidates: Vec<Command>,
    scripts: Vec<Script>,
    /// The cap that the loop's documents state.
    pub cap: Option<Cap>,
    pub signals: Vec<Signal>,
    pub state_files: Vec<StateFile>,
    /// The other paths that the prompt names.
    pub references: Vec<String>,
    pub sections: Sections,
    /// The agent that the documents name, and whether they name `rl`. Only a generated command uses them.
    pub agent: Option<&'static str>,
    pub names_runner: bool,
    pub known: PartialAnswers,
}

impl Findings {
    pub fn read(location: &Location) -> Result<Findings> {
        Findings::of(location, &Checkout::list(&location.top)?.with_files_in(&location.dir)?)
    }

    fn of(location: &Location, checkout: &Checkout) -> Result<Findings> {
        let docs = docs::Docs::read(location, checkout)?;
        let scripts = script::find(location, checkout);
        let (launch, candidates) = commands::find(&docs, &scripts, checkout);
        let signals = signals::declared(&docs);
        let (state_files, references) = state_files::find(&docs, checkout, &signals);
        Ok(Findings {
            location: location.clone(),
            launch,
            candidates,
            scripts,
            cap: docs.stated_cap(),
            signals,
            state_files,
            references,
            sections: Sections::of(&docs),
            agent: docs.named_agent(),
            names_runner: docs.names_runner(),
            known: sections::known_answers(&docs),
            other_loops: docs.others,
        })
    }

    pub fn script_of(&self, command: &str) -> Option<&Script> {
        self.scripts.iter().find(|script| script.arguments_in(command).is_some())
    }

    /// Reads a loop from these paths and contents. The first is the prompt.
    #[cfg(test)]
    pub fn sample(files: &[(&str, &str)]) -> Findings {
        let top = tempfile::tempdir().unwrap();
        for (path, content) in files {
            crate::sys::files::write_script(&top.path().join(path), content).unwrap();
        }
        let paths = files.iter().map(|(path, _)| (*path).to_owned()).collect();
        let checkout = Checkout { top: top.path().to_owned(), paths };
        Findings::of(&Location::of(top.path(), files[0].0), &checkout).unwrap()
    }
}
