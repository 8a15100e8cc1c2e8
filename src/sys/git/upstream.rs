//! Finds out whether a branch is behind its upstream, as of the last fetch.
//!
//! This is asked before every run, so git's files answer where they can, and git itself only otherwise.

use std::{fmt, path::Path};

use anyhow::Result;

use super::{Git, branch_ref, paths::RepoPaths};
use crate::sys::{files, text};

/// How much of the end of a reflog is read.
const REFLOG_BYTES: u64 = 64 * 1024;
/// How the reflog's messages start for the moves that only add commits.
const FORWARD_MOVES: [&str; 6] =
    ["commit: ", "commit (merge): ", "merge ", "cherry-pick: ", "revert: ", "crank: land"];

#[derive(Debug, PartialEq, Eq)]
pub struct Behind {
    branch: String,
    upstream: String,
    commits: usize,
    has_own_commits: bool,
}

impl fmt::Display for Behind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Behind { branch, upstream, .. } = self;
        let commits = text::pluralize(self.commits, "commit");
        let flag = if self.has_own_commits { "--rebase" } else { "--ff-only" };
        write!(
            f,
            "`{branch}` is {commits} behind `{upstream}`, so tasks start from old code; \
             run `git pull {flag}` on `{branch}`"
        )
    }
}

/// Returns the usual name of the branch's remote-tracking ref, if git's config gives it an upstream.
fn tracking_ref(config: &str, branch: &str) -> Option<String> {
    let header = format!("[branch \"{branch}\"]");
    let mut is_inside = false;
    let mut remote = None;
    let mut merge = None;
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            is_inside = line.starts_with(&header);
        } else if is_inside && let Some((key, value)) = line.split_once('=') {
            match key.trim() {
                "remote" => remote = Some(value.trim()),
                "merge" => merge = Some(value.trim()),
                _ => {}
            }
        }
    }
    let remote = remote.filter(|remote| *remote != ".")?;
    Some(format!("refs/remotes/{remote}/{}", merge?.trim_start_matches("refs/heads/")))
}

/// Reads a loose or a packed ref. It finds none in a reftable.
fn read_ref(common_dir: &Path, name: &str) -> Option<String> {
    if let Some(loose) = files::read_text(&common_dir.join(name)).ok()? {
        return Some(loose.trim_end().to_owned());
    }
    let packed = files::read_text(&common_dir.join("packed-refs")).ok()??;
    packed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix(' ')).map(str::to_owned)
}

/// Returns whether the reflog shows that the branch got from `commit` to `tip` only by adding commits.
fn has_grown_from(reflog: &str, commit: &str, tip: &str) -> bool {
    let mut reached = tip;
    for line in reflog.lines().rev() {
        let Some((ids, message)) = line.split_once('\t') else { return false };
        let [old, new, ..] = ids.split(' ').collect::<Vec<_>>()[..] else { return false };
        if new != reached {
            return false;
        }
        let is_rebased_onto_it =
            message.contains("(finish): ") && message.ends_with(&format!(" onto {commit}"));
        if is_rebased_onto_it {
            return true;
        }
        if !FORWARD_MOVES.iter().any(|start| message.starts_with(start)) {
            return false;
        }
        if old == commit {
            return true;
        }
        reached = old;
    }
    false
}

/// Returns whether git's files prove that the branch has no upstream, or holds all of it.
fn is_surely_current(common_dir: &Path, branch: &str) -> bool {
    let config = files::read_text(&common_dir.join("config")).ok().flatten().unwrap_or_default();
    let Some(tracking) = tracking_ref(&config, branch) else { return true };
    let name = branch_ref(branch);
    let Some(upstream) = read_ref(common_dir, &tracking) else { return false };
    let Some(tip) = read_ref(common_dir, &name) else { return false };
    if tip == upstream {
        return true;
    }
    let path = common_dir.join("logs").join(name);
    let start = path.metadata().map_or(0, |metadata| metadata.len().saturating_sub(REFLOG_BYTES));
    let reflog = files::read_from(&path, start).ok().flatten().unwrap_or_default();
    has_grown_from(&String::from_utf8_lossy(&reflog), &upstream, &tip)
}

impl Git<'_> {
    pub fn behind_upstream(&self, branch: &str) -> Result<Option<Behind>> {
        if RepoPaths::at(&self.dir).is_none_or(|paths| is_surely_current(&paths.common_dir, branch)) {
            return Ok(None);
        }
        // This prints, for example, `origin/main ahead 1, behind 2`, and is never translated.
        let format = "--format=%(upstream:short) %(upstream:track,nobracket)";
        let line = self.run(&["for-each-ref", "--count=1", format, &branch_ref(branch)])?;
        let Some((upstream, track)) = line.split_once(' ') else { return Ok(None) };
        let Some((_, commits)) = track.split_once("behind ") else { return Ok(None) };
        Ok(Some(Behind {
            branch: branch.to_owned(),
            upstream: upstream.to_owned(),
            commits: commits.parse()?,
            has_own_commits: track.starts_with("ahead"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_upstream_is_read_from_the_branchs_own_section() {
        let config = "[branch \"main\"]\r\n\tremote = up\r\n\tmerge = refs/heads/trunk\r\n\
                      [branch \"local\"]\nremote = .\nmerge = refs/heads/main\n[branch \"half\"]\nremote = up\n";
        assert_eq!(tracking_ref(config, "main").as_deref(), Some("refs/remotes/up/trunk"));
        for branch in ["local", "half", "mai"] {
            assert_eq!(tracking_ref(config, branch), None, "{branch}");
        }
    }

    #[test]
    fn only_an_unbroken_line_of_forward_moves_proves_anything() {
        let rows = [
            ("up a Me\tcommit: x\na tip Me\tmerge tip: Fast-forward\n", true),
            ("a b Me\tpull --rebase (finish): refs/heads/main onto up\nb tip Me\tcrank: land\n", true),
            ("up a Me\treset: moving to HEAD~\na tip Me\tcommit: x\n", false),
            ("up tip Me\tcommit (amend): x\n", false),
            ("up a Me\tcommit: x\nb tip Me\tcommit: y\n", false),
            ("up a Me\tcommit: x\n", false),
            ("a tip Me\tcommit: x\n", false),
            ("", false),
        ];
        for (reflog, expected) in rows {
            assert_eq!(has_grown_from(reflog, "up", "tip"), expected, "{reflog}");
        }
    }
}
