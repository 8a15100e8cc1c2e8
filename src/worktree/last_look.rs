//! Remembers the work that a person has seen, and finds what has changed since. `git` is always read-only here.

use anyhow::{Result, ensure};

use super::diff::Change;
use crate::store::{Store, reviews::Look};
use crate::sys::files;
use crate::sys::git::{self, Git};

/// Returns the look to compare `now` with, if there is one, and makes its objects known to `git`.
pub fn before(git: &Git, store: &Store, id: &str, now: &Look) -> Result<Option<Look>> {
    let review = store.review(id)?;
    let earlier = if review.look.as_ref() == Some(now) { review.earlier_look } else { review.look };
    if earlier.is_some()
        && let Some(pack) = files::read(&store.review_objects_path(id))?
    {
        // A damaged pack only means that the look cannot be compared, which `since` finds out.
        git.output(&["unpack-objects", "-q"], &pack)?;
    }
    Ok(earlier.filter(|look| git::is_id(&look.from) && git::is_id(&look.to)))
}

/// Records that `now` has been shown, after the look that [`before`] has returned.
pub fn record(git: &Git, store: &Store, id: &str, now: &Look, earlier: Option<&Look>) -> Result<()> {
    if store.review(id)?.look.as_ref() == Some(now) {
        return Ok(());
    }
    // The trees of uncommitted work exist only in the scratch directory of `git`, which `--local` selects.
    let pack = |looks: &[&Look]| {
        let trees: String = looks.iter().map(|look| format!("{}\n{}\n", look.from, look.to)).collect();
        git.run_with_stdin(&["pack-objects", "--revs", "--local", "--stdout", "-q"], trees.as_bytes())
    };
    let pack = pack(&[now, earlier.unwrap_or(now)]).or_else(|_| pack(&[now]))?;
    files::write(&store.review_objects_path(id), pack.stdout)?;
    store.update_review(id, |review| review.earlier_look = review.look.replace(now.clone())).map(drop)
}

/// Returns what the task has changed between two looks. Fails if git has pruned the earlier one.
///
/// If the base has been merged in meanwhile, the earlier work is first carried over to it, so that the base's own
/// changes do not show. A file in which the two conflict is compared with the base, and so is shown whole.
pub fn since(git: &Git, earlier: &Look, now: &Look) -> Result<Change> {
    if earlier.from == now.from {
        return Ok(Change { from: git.tree_of(&earlier.to)?, to: now.to.clone() });
    }
    let old_base = git.commit_tree(&earlier.from, &[], "the earlier base")?;
    let old_work = git.commit_tree(&earlier.to, &[&old_base], "the earlier work")?;
    let new_base = git.commit_tree(&now.from, &[&old_base], "the base")?;
    let merge = git.merge(&new_base, &old_work)?;
    let mut from = merge.tree;
    for path in &merge.conflicts {
        ensure!(path != ".", "the earlier work does not fit the base");
        from = git.tree_with(&from, path, git.blob_at(&now.from, path)?.as_ref())?;
    }
    Ok(Change { from, to: now.to.clone() })
}
