//! Sums up a stretch of unsupervised work in one notice, once the queue has run dry.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;

use crate::alert::{Cause, SUMMARY};
use crate::config::Config;
use crate::project::Project;
use crate::queue::Board;
use crate::report::digest::{self, OpenTask};
use crate::run::Run;
use crate::sys::clock::{self, Time};
use crate::sys::{files, text};
use crate::words::{Group, Supervision};

/// Whoever has filed one quick task is still there, and has its own alert if it needs them.
const LONG_ENOUGH: Duration = Duration::from_mins(10);
/// A stretch with no claim for this long was cut short, as by `crank stop`, and is no part of the next.
const LONGEST_GAP: Duration = Duration::from_hours(12);

/// It has a file for each run of the stretch, whose time is that of its first claim.
fn dir(project: &Project) -> PathBuf {
    project.store.dir().join("night")
}

/// Notes that a worker has taken this run. No run depends on the summary, so errors are ignored.
pub(super) fn begin(project: &Project, run: &Run) {
    if files::modified(&dir(project)).is_some_and(|last_claim| last_claim.age() > LONGEST_GAP) {
        let _ = files::remove_tree(&dir(project));
    }
    if !dir(project).exists() {
        let _ = project.clear_alert(Cause::Other(SUMMARY));
    }
    let _ = files::open_for_append(&dir(project).join(run.id.as_str()));
}

pub(super) fn sum_up(project: &Project, config: &Config) -> Result<()> {
    // Of several workers that run dry at once, only one can move it.
    let taken = dir(project).with_extension(text::random_name(8));
    if !dir(project).exists() || files::rename(&dir(project), &taken).is_err() {
        return Ok(());
    }
    let runs = files::names_in(&taken)?;
    let since = runs.iter().filter_map(|run| files::modified(&taken.join(run))).min().unwrap_or(Time::now());
    files::remove_tree(&taken)?;
    if runs.len() < 2 && since.age() < LONG_ENOUGH {
        return Ok(());
    }
    let board = Board::load(project)?;
    let mut digest = digest::digest(&board, config, since)?;
    let is_from_this_night = |task: &OpenTask| {
        let id = &task.task_id;
        let last = board.runs.of(id).map(|open| open.run.id.clone()).or_else(|| board.history(id).last_run);
        task.group == Group::NeedsYou && last.is_some_and(|last| runs.iter().any(|run| run == last.as_str()))
    };
    digest.failed.retain(is_from_this_night);
    digest.needs_person.retain(is_from_this_night);
    let ids = |tasks: &[OpenTask]| Vec::from_iter(tasks.iter().map(|task| task.task_id.clone()));
    let mut left = [digest.ready.clone(), ids(&digest.waiting)].concat();
    left.retain(|id| board.list.task(id).is_some_and(|task| task.supervision == Supervision::Unsupervised));
    let title = if left.is_empty() { "the queue is empty" } else { "nothing more can run" };
    let headline = digest.headline("none failed");
    let mut lines = vec![format!("{}, in the last {}: {headline}", project.name(), clock::age(since))];
    let for_you = [ids(&digest.failed), ids(&digest.needs_person)].concat();
    for (what, ids) in [(Group::NeedsYou.word(), for_you), ("Not run", left)] {
        lines.extend((!ids.is_empty()).then(|| format!("{what}: {}", text::abbreviate_list(&ids))));
    }
    lines.extend(digest.usage.map(|usage| format!("Used: {usage}")));
    lines.push("Run `crank digest` for details.".to_owned());
    project.notice(SUMMARY, title, &lines.join("\n"))
}
