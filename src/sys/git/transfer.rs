//! Carries the whole state of a worktree to another repository, as one commit.
//!
//! That commit's tree is the files as they are. Its parents are HEAD and, during a merge, MERGE_HEAD.

use std::io::{Seek, Write};
use std::{fs::File, process::Stdio};

use anyhow::{Context, Result};

use super::{Git, is_id, paths::RepoPaths};
use crate::sys::{env, files, process};

/// Fixed, so that one state is the same commit on any machine.
const IDENTITY: [(&str, &str); 3] =
    [("NAME", "crank"), ("EMAIL", "crank@example.invalid"), ("DATE", "@1000000000 +0000")];

impl Git<'_> {
    fn merge_head_path(&self) -> Result<std::path::PathBuf> {
        Ok(RepoPaths::at(&self.dir).context("the worktree is gone")?.git_dir.join("MERGE_HEAD"))
    }

    fn commit_state(&self, tree: &str, parents: &[&str]) -> Result<String> {
        let mut identity = env::Changes::default();
        for (key, value) in IDENTITY {
            identity.set(&format!("GIT_AUTHOR_{key}"), value);
            identity.set(&format!("GIT_COMMITTER_{key}"), value);
        }
        self.clone().with_env(identity).commit_tree(tree, parents, "The worktree as it was\n")
    }

    /// Returns the commit for the state in which the worktree's files are `tree`.
    pub fn state_with(&self, tree: &str) -> Result<String> {
        self.commit_state(
            tree,
            if self.merge_head_path()?.exists() { &["HEAD", "MERGE_HEAD"] } else { &["HEAD"] },
        )
    }

    /// Returns the state of a clean worktree at `commit`.
    pub fn state_at(&self, commit: &str) -> Result<String> {
        self.commit_state(&format!("{commit}^{{tree}}"), &[commit])
    }

    /// Returns the full name and the id of each tag in the history of `commit`.
    pub fn tags_on(&self, commit: &str) -> Result<Vec<(String, String)>> {
        let lines = self.run(&[
            "for-each-ref",
            "--merged",
            commit,
            "--format=%(refname) %(objectname)",
            "refs/tags",
        ])?;
        Ok(lines
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, id)| (name.into(), id.into()))
            .collect())
    }

    /// Clears the index bits that hide a file's edits. A file that is only missing behind one comes back.
    pub fn clear_flags(&self) -> Result<()> {
        for (mut paths, clear) in
            self.flagged()?.into_iter().zip(["--no-assume-unchanged", "--no-skip-worktree"])
        {
            self.run_on_paths(&["update-index", clear, "-z", "--stdin"], &paths)?;
            paths.retain(|path| self.dir.join(path).symlink_metadata().is_err());
            self.restore_flagged_files(&paths)?;
        }
        Ok(())
    }

    pub fn state(&self) -> Result<String> {
        self.state_with(&self.snapshot()?)
    }

    /// Puts the worktree into a state, with all of it staged. Whatever else git does not ignore is deleted.
    pub fn enter_state(&self, state: &str) -> Result<()> {
        let parents = self.run(&["rev-parse", &format!("{state}^@")])?;
        let mut parents = parents.lines();
        let head = parents.next().context("a snapshot has no parent")?;
        self.run(&["read-tree", "--reset", "-u", state])?;
        self.run(&["clean", "--quiet", "--force", "--force", "-d"])?;
        self.run(&["update-ref", "HEAD", head])?;
        match parents.next() {
            Some(merged) => files::write(&self.merge_head_path()?, format!("{merged}\n")),
            None => files::remove(&self.merge_head_path()?).map(drop),
        }
    }

    fn run_with_files(&self, args: &[&str], mut input: File, output: Stdio) -> Result<()> {
        input.rewind()?;
        let mut command = self.command();
        command.args(args).stdin(input).stdout(output).stderr(Stdio::piped());
        command.envs(self.mark.iter().map(|mark| (env::MARK, mark)));
        let result = process::run(&mut command)?;
        let errors = String::from_utf8_lossy(&result.stderr);
        anyhow::ensure!(result.status.success(), "git {} failed: {}", args[0], errors.trim());
        Ok(())
    }

    /// Returns a pack of these commits, without what the `known` ones hold. One that is not here is skipped.
    pub fn pack(&self, commits: &[String], known: &[String]) -> Result<File> {
        let asked: String = known.iter().filter(|id| is_id(id)).map(|id| format!("{id}\n")).collect();
        let found =
            self.run_with_stdin(&["cat-file", "--batch-check=^%(objectname)"], asked.as_bytes())?.text();
        let mut revisions = tempfile::tempfile()?;
        for line in
            commits.iter().map(String::as_str).chain(found.lines().filter(|line| line.starts_with('^')))
        {
            writeln!(revisions, "{line}")?;
        }
        let mut pack = tempfile::tempfile()?;
        let args = ["pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"];
        self.run_with_files(&args, revisions, pack.try_clone()?.into())?;
        pack.rewind()?;
        Ok(pack)
    }

    /// Stores a pack from a repository that is trusted.
    pub fn take_pack(&self, pack: File) -> Result<()> {
        // Small packs would pile up, and a large one is slow to unpack.
        const LARGE: u64 = 64 * 1024;
        let args =
            if pack.metadata()?.len() > LARGE { ["index-pack", "--stdin"] } else { ["unpack-objects", "-q"] };
        self.run_with_files(&args, pack, Stdio::null())
    }

    /// Stores a pack from anywhere. Fails unless its objects are sound, and give all that these commits need.
    pub fn take_untrusted_pack(&self, pack: File, commits: &[String]) -> Result<()> {
        anyhow::ensure!(commits.iter().all(|id| is_id(id)), "a snapshot has no object id");
        self.run_with_files(&["unpack-objects", "-q", "--strict"], pack, Stdio::null())?;
        let wanted: String = commits.iter().map(|id| format!("{id}^{{commit}}\n")).collect();
        self.run_with_stdin(
            &["rev-list", "--objects", "--quiet", "--stdin", "--not", "--branches"],
            wanted.as_bytes(),
        )
        .map(drop)
    }
}
