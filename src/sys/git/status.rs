//! Reads what is uncommitted in a worktree.

use anyhow::Result;

use super::Git;

pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    pub uncommitted: Vec<Uncommitted>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uncommitted {
    pub path: String,
    pub is_tracked: bool,
    pub is_staged: bool,
}

/// Reads one entry of `--porcelain=v2`, whose kind says how many fields come before the path.
fn parse(entry: &str) -> Option<Uncommitted> {
    let (kind, rest) = entry.split_once(' ')?;
    let fields = match kind {
        "?" => 0,
        "1" => 7,
        "u" => 9,
        _ => return None,
    };
    let path = rest.splitn(fields + 1, ' ').nth(fields)?.to_owned();
    let is_tracked = fields > 0;
    Some(Uncommitted { path, is_tracked, is_staged: is_tracked && !rest.starts_with('.') })
}

impl Git<'_> {
    /// Lists modified, staged and untracked paths, whatever the user's settings hide.
    pub fn status(&self) -> Result<Status> {
        let command = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
        let hide_nothing = ["--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
        let entries = self.run_z(&[&command[..], &hide_nothing].concat())?;
        let head = entries.iter().find_map(|entry| entry.strip_prefix("# branch.oid "));
        Ok(Status {
            head: head.filter(|id| *id != "(initial)").map(str::to_owned),
            uncommitted: entries.iter().filter_map(|entry| parse(entry)).collect(),
        })
    }

    pub fn uncommitted_paths(&self) -> Result<Vec<String>> {
        Ok(self.status()?.uncommitted.into_iter().map(|entry| entry.path).collect())
    }
}
