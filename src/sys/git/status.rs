//! Reads what is uncommitted in a worktree.

use anyhow::Result;

use super::Git;
use crate::sys::{env, files};

pub struct Status {
    /// `None` before the first commit.
    pub head: Option<String>,
    pub uncommitted: Vec<Uncommitted>,
    /// Empty unless it was asked for. An ignored directory is one entry, which ends in a slash.
    pub ignored: Vec<String>,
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
        self.status_of("--ignored=no")
    }

    pub fn status_with_ignored(&self) -> Result<Status> {
        self.status_of("--ignored=matching")
    }

    fn status_of(&self, ignored: &str) -> Result<Status> {
        let command = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", ignored];
        let hide_nothing = ["--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
        let entries = self.run_z(&[&command[..], &hide_nothing].concat())?;
        let head = entries.iter().find_map(|entry| entry.strip_prefix("# branch.oid "));
        Ok(Status {
            head: head.filter(|id| *id != "(initial)").map(str::to_owned),
            uncommitted: entries.iter().filter_map(|entry| parse(entry)).collect(),
            ignored: entries.iter().filter_map(|entry| entry.strip_prefix("! ")).map(str::to_owned).collect(),
        })
    }

    /// Lists the files that git is told not to look at: those marked `assume-unchanged`, and `skip-worktree`.
    pub fn flagged(&self) -> Result<[Vec<String>; 2]> {
        let entries = self.run_z(&["ls-files", "-z", "-v"])?;
        let tagged = |is_wanted: fn(&str) -> bool| {
            let tags = entries.iter().filter_map(|entry| entry.split_once(' '));
            tags.filter(|(tag, _)| is_wanted(tag)).map(|(_, path)| path.to_owned()).collect()
        };
        Ok([tagged(|tag| tag.starts_with(char::is_lowercase)), tagged(|tag| tag.eq_ignore_ascii_case("s"))])
    }

    /// Returns the text of the user's own ignore file.
    pub fn user_ignore_rules(&self) -> Result<String> {
        let configured = self.run_optional(&["config", "--type=path", "core.excludesFile"])?;
        let default = || Some(env::user_dir("XDG_CONFIG_HOME", ".config")?.join("git/ignore"));
        let file = configured.map(|path| self.dir.join(path)).or_else(default);
        Ok(file.and_then(|file| files::read_text(&file).ok()?).unwrap_or_default())
    }

    pub fn uncommitted_paths(&self) -> Result<Vec<String>> {
        Ok(self.status()?.uncommitted.into_iter().map(|entry| entry.path).collect())
    }
}
