//! The adapter for any program, configured under `[agents.NAME]`.

use std::path::Path;

use anyhow::Result;
use regex_lite::Captures;

use super::{Adapter, Invocation, Launcher, Request, SessionMode, hooks};
use crate::config::AgentConfig;
use crate::error::failure;
use crate::run::agent_event::{AgentEvent, Dialog};
use crate::sys::{pattern::pattern, text};

const PLACEHOLDERS: [&str; 4] = ["{prompt_file}", "{prompt}", "{model}", "{conversation}"];
const DIALOGS: hooks::Dialogs = &[(
    Dialog::Trust,
    &["do you trust", "trust this folder", "trust this directory", "trust this repository"],
)];

pub struct Custom {
    command: Launcher,
    resume: Option<Launcher>,
}

impl Custom {
    pub fn new(name: &str, settings: &AgentConfig, home: Option<&Path>) -> Result<Custom> {
        if settings.command.is_empty() {
            let hint = "add command = [\"PROGRAM\", \"{prompt_file}\"]";
            return Err(failure(format!("[agents.{name}] has no `command`"), hint));
        }
        let find = |argv| Launcher::find(name, argv, home);
        let command = find(&settings.command)?;
        let resume = if settings.resume.is_empty() { None } else { Some(find(&settings.resume)?) };
        Ok(Custom { command, resume })
    }
}

pub fn has_placeholder(argv: &[String]) -> bool {
    argv.iter().any(|arg| PLACEHOLDERS.iter().any(|name| arg.contains(name)))
}

/// Fills in placeholders in one pass, so that one inside a task's own text stays text.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let placeholder = pattern(r"\{\w+\}");
    let value = |found: &Captures| {
        values.iter().find(|(name, _)| *name == &found[0]).map_or(&found[0], |(_, value)| value).to_owned()
    };
    placeholder.replace_all(template, value).into_owned()
}

impl Adapter for Custom {
    fn can_resume(&self) -> bool {
        self.resume.is_some()
    }

    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let (template, conversation) = match (request.mode, &self.resume) {
            (SessionMode::Resume(id) | SessionMode::Fork(id), Some(resume)) => (resume, id.to_owned()),
            _ => (&self.command, text::random_uuid()),
        };
        let file = request.prompt_file.to_string_lossy();
        let prompt = request.prompt_argument();
        let values = [&*file, &prompt, request.model.unwrap_or_default(), &conversation];
        let values: Vec<_> = PLACEHOLDERS.into_iter().zip(values).collect();
        Ok(Invocation {
            program: template.program.clone(),
            args: template.args.iter().map(|arg| fill(arg, &values)).collect(),
            conversation: Some(conversation),
            ..Invocation::default()
        })
    }

    fn read_screen(&self, screen: &str) -> Option<AgentEvent> {
        hooks::dialog_on(&text::last_lines(screen, 20), DIALOGS)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_placeholder_in_a_value_is_not_filled() {
        let values = [("{prompt}", "say {model}"), ("{model}", "m")];
        assert_eq!(super::fill("{x} {prompt} {model}{", &values), "{x} say {model} m{");
    }
}
