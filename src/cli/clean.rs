//! `crank clean`: removes leftover worktrees and old logs.

use anyhow::Result;

use super::{Format, ids, require_person};
use crate::clean::{self, CleanReport, Leftover, Options};
use crate::error::refused;
use crate::project::Project;
use crate::sys::{console, text};

const FORCE_HINT: &str = "add --force to save the worktree's work under refs/crank/rescue/ and remove it";

#[derive(clap::Args, Debug)]
pub struct CleanArgs {
    /// Remove only the worktrees of these tasks; exit 4 if one cannot be removed
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Also remove worktrees that contain work, after saving it under refs/crank/rescue/
    #[arg(long)]
    force: bool,
    /// Show what would be removed, and remove nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(project: &Project, args: CleanArgs) -> Result<()> {
    if !args.dry_run {
        require_person("clean")?;
    }
    if args.ids.is_empty() {
        return clean(project, None, &args);
    }
    args.format.each(&ids::split(project, &args.ids), |id| clean(project, Some(id), &args))
}

fn clean(project: &Project, task: Option<&str>, args: &CleanArgs) -> Result<()> {
    let options = Options { task, force: args.force, dry_run: args.dry_run };
    let report = clean::clean(project, options)?;
    args.format.print(&report, || console::print(&lines(args, &report).join("\n")))?;
    let needs_force = report.worktrees.iter().any(|worktree| worktree.needs_force);
    let hint = if needs_force { FORCE_HINT } else { "" };
    if let Some(id) = task
        && let Some(reason) = report.worktrees.iter().find_map(|worktree| worktree.reason.as_ref())
    {
        return Err(refused(format!("cannot clean {id}: {reason}"), hint));
    }
    if needs_force && !args.format.json {
        console::say(&format!("hint: {hint}"));
    }
    Ok(())
}

fn lines(args: &CleanArgs, report: &CleanReport) -> Vec<String> {
    let removed = if args.dry_run { "would remove" } else { "removed" };
    let line = |worktree: &Leftover| {
        let name = format!("{} ({})", worktree.task_id, worktree.path.display());
        text::sanitize_line(&match (&worktree.reason, worktree.saved.as_slice()) {
            (Some(reason), _) => format!("kept {name}: {reason}"),
            (None, []) => format!("{removed} {name}"),
            (None, saved) => format!("{removed} {name}; its work is saved in {}", saved.join(" and ")),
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
    if args.ids.is_empty() && report.rescue_refs > 0 {
        let refs = text::pluralize(report.rescue_refs, "ref");
        lines.push(format!("kept {refs} under refs/crank/rescue/; crank never deletes rescued work"));
    }
    lines
}
