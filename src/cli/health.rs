//! `tend` and `doctor`.

use anyhow::Result;
use clap::Args;

use super::{Format, RepoArg, status::config_or_defaults};
use crate::doctor::{self, Health};
use crate::error::Exit;
use crate::project::Project;
use crate::report::tend;
use crate::sys::console::{self, Style};
use crate::sys::text;

#[derive(Args, Debug)]
pub struct Tend {
    #[command(flatten)]
    format: Format,
}

impl Tend {
    pub fn run(self, project: &Project) -> Result<()> {
        let tending = tend::tend(project, &config_or_defaults(project))?;
        if self.format.json {
            return console::print_json(&tending);
        }
        let indented = |lines: &[String]| {
            lines.iter().map(|line| format!("\n  {}", text::sanitize_line(line))).collect::<String>()
        };
        let next = if tending.next.is_empty() {
            String::new()
        } else {
            format!("\nnext:{}", indented(&tending.next))
        };
        console::print(&format!("{}{}{next}", tending.verdict, indented(&tending.evidence)))
    }
}

#[derive(Args, Debug)]
pub struct Doctor {
    /// Also run `setup` and `check` on the base, in a throwaway worktree
    #[arg(long = "try")]
    try_commands: bool,
    #[command(flatten)]
    format: Format,
}

impl Doctor {
    pub fn run(self, place: &RepoArg) -> Result<()> {
        let findings = doctor::examine(place.project(), self.try_commands).0;
        let printed = if self.format.json {
            console::print_json(&findings)
        } else {
            console::write(findings.iter().map(line).collect::<String>())
        };
        if findings.iter().any(|finding| finding.status == Health::Fail) {
            Err(Exit::Failure.quietly())
        } else {
            printed
        }
    }
}

/// Not a table: a cure must never be cut short.
fn line(finding: &doctor::Finding) -> String {
    let style = match finding.status {
        Health::Ok => Style::Good,
        Health::Warn => Style::Warn,
        Health::Fail => Style::Bad,
    };
    let status = style.apply(&format!("{:4}", finding.status), console::wants_colour(&std::io::stdout()));
    format!(
        "{status}  {:10}  {}\n",
        finding.check,
        text::sanitize(&finding.detail).replace('\n', &format!("\n{:18}", ""))
    )
}
