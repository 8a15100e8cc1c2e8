//! `crank tend`: checks whether workers are running, and whether anything needs a person.

use anyhow::Result;

use super::{Format, config_or_defaults};
use crate::project::Project;
use crate::report::tend;
use crate::sys::{console, text};

pub fn run(project: &Project, format: Format) -> Result<()> {
    let health = tend::tend(project, &config_or_defaults(project))?;
    let indented = |line: &String| format!("  {}", text::sanitize_line(line));
    let mut lines =
        vec![if console::is_terminal() { health.verdict.label() } else { health.verdict.word() }.to_owned()];
    lines.extend(health.evidence.iter().map(indented));
    if !health.next.is_empty() {
        lines.push("next:".to_owned());
        lines.extend(health.next.iter().map(indented));
    }
    format.print(&health, || console::print(&lines.join("\n")))
}
