//! `crank doctor`: checks the tools, the config and the tasks.

use anyhow::Result;

use super::{Format, RepoArg};
use crate::doctor::{self, Health};
use crate::error::Exit;
use crate::sys::console::{self, Style};
use crate::sys::text;

#[derive(clap::Args, Debug)]
pub struct DoctorArgs {
    /// Also run `setup`, the check and the commit hooks in a fresh worktree; nothing lands
    #[arg(long = "try")]
    pub(super) try_commands: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(repo: &RepoArg, args: DoctorArgs) -> Result<()> {
    let findings = doctor::examine(repo.project(), args.try_commands).0;
    let printed =
        args.format.print(&findings, || console::write(String::from_iter(findings.iter().map(line))));
    if findings.iter().any(|finding| finding.status == Health::Fail) {
        return Err(Exit::Failure.quietly());
    }
    printed
}

/// Formats a finding. A table would truncate the advice on how to fix it.
fn line(finding: &doctor::Finding) -> String {
    let style = match finding.status {
        Health::Ok => Style::Good,
        Health::Warn => Style::Warn,
        Health::Fail => Style::Bad,
    };
    let status = style.apply(&format!("{:4}", finding.status), console::wants_colour(&std::io::stdout()));
    let detail = text::sanitize(&finding.detail).replace('\n', &format!("\n{:18}", ""));
    format!("{status}  {:10}  {detail}\n", finding.check)
}
