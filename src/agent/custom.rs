//! Any program as an agent, from `[agents.NAME]`.

use std::path::Path;

use anyhow::Result;

use super::{Adapter, Invocation, Launcher, Request, SessionMode, hooks};
use crate::config::AgentConfig;
use crate::error::failure;
use crate::run::agent_event::{AgentEvent, Dialog};
use crate::sys::text;

const PLACEHOLDERS: [&str; 4] = ["{prompt_file}", "{prompt}", "{model}", "{conversation}"];
const TRUST_QUESTIONS: [&str; 4] =
    ["do you trust", "trust this folder", "trust this directory", "trust this repository"];

pub struct Custom {
    command: Launcher,
    resume: Option<Launcher>,
}

impl Custom {
    pub fn new(name: &str, settings: &AgentConfig, home: &Path) -> Result<Custom> {
        let find = |argv: &[String]| (!argv.is_empty()).then(|| Launcher::find(name, argv, home)).transpose();
        let missing = || {
            failure(
                format!("[agents.{name}] has no `command`"),
                "add command = [\"PROGRAM\", \"{prompt_file}\"]",
            )
        };
        Ok(Custom { command: find(&settings.command)?.ok_or_else(missing)?, resume: find(&settings.resume)? })
    }
}

pub fn has_placeholder(argv: &[String]) -> bool {
    argv.iter().any(|arg| PLACEHOLDERS.iter().any(|name| arg.contains(name)))
}

/// Fills in placeholders in one pass, so that one inside a task's own text stays text.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some(start) = rest.find('{') {
        filled += &rest[..start];
        let (name, value) =
            values.iter().find(|(name, _)| rest[start..].starts_with(name)).unwrap_or(&("{", "{"));
        filled += value;
        rest = &rest[start + name.len()..];
    }
    filled + rest
}

impl Adapter for Custom {
    fn can_resume(&self) -> bool {
        self.resume.is_some()
    }

    fn invocation(&self, request: &Request) -> Result<Invocation> {
        let (template, conversation) = match (request.opening, &self.resume) {
            (SessionMode::Resume(id) | SessionMode::Fork(id), Some(resume)) => (resume, id.to_owned()),
            _ => (&self.command, text::random_uuid()),
        };
        let (file, prompt) = (request.prompt_file.to_string_lossy(), request.prompt_argument());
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
        hooks::dialog_on(&text::last_lines(screen, 20), [(Dialog::Trust, &TRUST_QUESTIONS[..])])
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
