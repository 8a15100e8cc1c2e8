//! Any program as an agent, from `[agents.NAME]`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Adapter, Invocation, Opening, Request, locate};
use crate::{config::AgentConfig, error::failure, sys::text};

pub struct Custom {
    command: Template,
    resume: Option<Template>,
}

struct Template {
    program: PathBuf,
    args: Vec<String>,
}

impl Custom {
    pub fn new(name: &str, settings: &AgentConfig, home: &Path) -> Result<Custom> {
        let template = |argv: &[String]| {
            let found = |(program, args): (&String, &[String])| {
                locate(name, program, home).map(|program| Template { program, args: args.to_vec() })
            };
            argv.split_first().map(found).transpose()
        };
        let missing = || {
            failure(
                format!("[agents.{name}] has no `command`"),
                "add command = [\"PROGRAM\", \"{prompt_file}\"]",
            )
        };
        Ok(Custom {
            command: template(&settings.command)?.ok_or_else(missing)?,
            resume: template(&settings.resume)?,
        })
    }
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
            (Opening::Resume(id) | Opening::Fork(id), Some(resume)) => (resume, id.to_owned()),
            _ => (&self.command, text::random_uuid()),
        };
        let values = [
            ("{prompt_file}", &*request.prompt_file.to_string_lossy()),
            ("{prompt}", &super::prompt::as_argument(request.prompt, request.prompt_file)),
            ("{model}", request.model.unwrap_or_default()),
            ("{conversation}", &conversation),
        ];
        let args = template.args.iter().map(|arg| fill(arg, &values)).collect();
        Ok(Invocation { program: template.program.clone(), args, conversation: Some(conversation) })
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
