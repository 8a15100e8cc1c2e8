//! A run's own copy of its task file, which outlasts an edit, a deletion or a switch of branch.

use std::path::PathBuf;

use anyhow::Result;

use crate::project::{BranchTrust, Project};

use crate::run::{Run, Step};
use crate::sys::{files, text};
use crate::task::{self, Document, Status, Task};

fn path(project: &Project, run: &Run) -> Result<PathBuf> {
    Ok(project.private_run_dir(&run.id)?.join("task.md"))
}

/// Reads the task's file, or the run's copy where that file is gone, broken or untrusted.
pub fn read(project: &Project, run: &Run) -> Result<Vec<u8>> {
    // A move of the base that was cut short may have left the file half-written.
    if matches!(run.step(), Step::MoveBase { .. })
        && let Some(bytes) = files::read(&path(project, run)?)?
    {
        return Ok(bytes);
    }
    read_trusted(project, run).or_else(|error| files::read(&path(project, run)?)?.ok_or(error))
}

fn read_trusted(project: &Project, run: &Run) -> Result<Vec<u8>> {
    let bytes = project.tasks.bytes(&run.task_id)?;
    // A text that the run has not seen yet may have come with a switch of branch.
    let is_new = !run.task_hashes.contains(&project.tasks.parsed(&run.task_id, &bytes)?.fingerprint);
    if is_new && let Some(untrusted) = BranchTrust::load(project)?.task_blocker(&run.task_id) {
        anyhow::bail!("{untrusted}");
    }
    if is_new && let Some(operation) = project.unfinished_operation() {
        return Err(operation.into());
    }
    Ok(bytes)
}

pub fn write(project: &Project, run: &mut Run, bytes: &[u8]) -> Result<()> {
    run.remember_text(bytes);
    files::write(&path(project, run)?, bytes)
}

/// Returns the keys by which an edit would let the task's work pass more easily, each with its value before.
fn loosened_keys(before: &Task, after: &Task) -> Vec<(&'static str, String)> {
    let guarded = |task: &Task| {
        let allow: Vec<&str> = task.allow.iter().map(|kind| kind.word()).collect();
        let text = |value: &Option<String>| value.clone().unwrap_or_default();
        [
            ("check", text(&task.check)),
            ("accept", text(&task.accept)),
            ("allow", allow.join(", ")),
            ("run", text(&task.run)),
        ]
    };
    let mut keys: Vec<_> = guarded(before)
        .into_iter()
        .zip(guarded(after))
        .filter(|(old, new)| old != new)
        .map(|(old, _)| old)
        .collect();
    if before.status != after.status && after.status == Status::Closed {
        keys.push(("status", before.status.to_string()));
    }
    keys
}

/// Takes back an edit that closed the task or changed its proof while its agent ran. crank cannot tell by whom.
pub(super) fn take_back_edits(project: &Project, run: &Run) -> Result<()> {
    let id = &run.task_id;
    let (Some(copy), Ok(edited)) = (files::read(&path(project, run)?)?, project.tasks.bytes(id)) else {
        return Ok(());
    };
    let (Ok(before), Ok(after)) = (task::parse(id, &copy), task::parse(id, &edited)) else { return Ok(()) };
    let keys = loosened_keys(&before, &after);
    if keys.is_empty() || came_by_git(project, run)? {
        return Ok(());
    }
    let saved = project.store.files_dir(&run.id).join(format!("edited-task-{}.md", run.attempts.len()));
    files::write(&saved, edited)?;
    let message = format!(
        "`{}` was changed in the file of {id} while its agent was running. An agent must not change how \
         its own work is judged, so crank reverted that; the edited file is in {}. If the edit was yours, \
         redo it with `crank task set {} KEY VALUE`.",
        keys.iter().map(|(key, _)| *key).collect::<Vec<_>>().join("`, `"),
        saved.display(),
        text::quoted(id)
    );
    project.store.log_line(&run.id, &message);
    let _ = project.notice(
        &format!("edited-{}", text::safe_name(id)),
        "an edit of a running task was reverted",
        &message,
    );
    let original = Document::decode(&copy)?;
    project.tasks.edit(id, |document| {
        for (key, value) in &keys {
            if *key == "status" { document.set_status(before.status)? } else { document.set(key, value)? }
        }
        // With nothing else changed, the file gets its very bytes back.
        let is_same = |task: Task| Task { fingerprint: before.fingerprint.clone(), ..task } == before;
        if task::parse(id, &document.encode()).is_ok_and(is_same) && document.body() == original.body() {
            *document = original;
        }
        Ok(())
    })?;
    Ok(())
}

/// Whether the file is as a pull or a switch of branch has left it.
fn came_by_git(project: &Project, run: &Run) -> Result<bool> {
    let git = project.git().read_only()?;
    let pathspec = format!(":(literal){}", run.task_path());
    if git.unfinished_operation().is_some() {
        return Ok(true);
    }
    let committer = git.run(&["log", "-1", "--no-show-signature", "--format=%cn", "--", &pathspec])?;
    let is_others = !committer.is_empty() && committer != run.id.committer_at_home();
    Ok(is_others && git.run(&["status", "--porcelain", "--", &pathspec])?.is_empty())
}

/// Makes a person's edit in the copy too, so that it is not taken for the agent's.
pub fn edit(
    project: &Project,
    run: &Run,
    change: impl FnOnce(&mut Document) -> Result<(), task::Problem>,
) -> Result<()> {
    let Some(copy) = files::read(&path(project, run)?)? else { return Ok(()) };
    let mut document = Document::decode(&copy)?;
    change(&mut document)?;
    files::write(&path(project, run)?, document.encode())
}
