//! `clean`.

use anyhow::Result;
use clap::Args;

use super::{Format, require_person};
use crate::clean::{self, Leftover, Options, Report};
use crate::error::refused;
use crate::project::Project;
use crate::sys::{console, text};

#[derive(Args, Debug)]
pub struct Clean {
    /// Only this task's worktree; exits 4 if that has to stay
    id: Option<String>,
    /// Also remove worktrees that hold work, after saving it under refs/crank/rescue/
    #[arg(long)]
    force: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

impl Clean {
    pub fn run(self, project: &Project) -> Result<()> {
        if !self.dry_run {
            require_person("clean")?;
        }
        let options = Options { task: self.id.as_deref(), force: self.force, dry_run: self.dry_run };
        let report = clean::clean(project, options)?;
        if self.format.json {
            console::print_json(&report)?;
        } else {
            console::print(&self.lines(&report).join("\n"))?;
        }
        let hint = match report.worktrees.iter().any(|worktree| worktree.needs_force) {
            true => "--force saves a worktree's work under refs/crank/rescue/, and then removes it",
            false => "",
        };
        match (&self.id, report.worktrees.iter().find_map(|worktree| worktree.reason.as_ref())) {
            (Some(id), Some(reason)) => return Err(refused(format!("cannot clean {id}: {reason}"), hint)),
            _ if !hint.is_empty() && !self.format.json => console::say(&format!("hint: {hint}")),
            _ => {}
        }
        Ok(())
    }

    fn lines(&self, report: &Report) -> Vec<String> {
        let removed = if self.dry_run { "would remove" } else { "removed" };
        let line = |worktree: &Leftover| {
            let place = format!("{} ({})", worktree.task_id, worktree.path.display());
            text::sanitize_line(&match (&worktree.reason, worktree.saved.as_slice()) {
                (Some(reason), _) => format!("kept {place}: {reason}"),
                (None, []) => format!("{removed} {place}"),
                (None, saved) => format!("{removed} {place}; its work is saved in {}", saved.join(" and ")),
            })
            .into_owned()
        };
        let mut lines: Vec<String> = report.worktrees.iter().map(line).collect();
        let pruned = [
            (report.pruned.runs, "the logs of ", "old run"),
            (report.pruned.landed_refs, "", "landed ref"),
            (report.pruned.temporary_files, "", "temporary file"),
        ];
        for (count, part, noun) in pruned.into_iter().filter(|(count, ..)| *count > 0) {
            lines.push(format!("{removed} {part}{}", text::pluralize(count, noun)));
        }
        if lines.is_empty() {
            lines.push("nothing to clean".to_owned());
        }
        if self.id.is_none() && report.rescue_refs > 0 {
            let refs = text::pluralize(report.rescue_refs, "ref");
            lines.push(format!("kept {refs} under refs/crank/rescue/, which only you can tell the worth of"));
        }
        lines
    }
}
