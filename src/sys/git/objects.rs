//! Reads and writes git's object store, without touching a worktree or a real index.

use anyhow::{Context, Result};

use super::{Git, paths::RepoPaths};
use crate::sys::files;

/// A three-way merge. With conflicts, the tree holds their markers.
pub struct Merge {
    pub tree: String,
    pub conflicts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Commit {
    pub id: String,
    pub tree: String,
}

/// A file in a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub mode: String,
    pub id: String,
}

impl Git<'_> {
    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.resolve(&format!("{commit}^{{tree}}"))?.with_context(|| format!("git has no commit {commit}"))
    }

    /// Returns the checked-out commit and its tree.
    pub fn head(&self) -> Result<Commit> {
        self.commit("HEAD")
    }

    pub fn commit(&self, name: &str) -> Result<Commit> {
        let listed = self.run(&[
            "rev-list",
            "-1",
            "--no-commit-header",
            "--format=%H %T",
            "--end-of-options",
            name,
            "--",
        ])?;
        let (id, tree) = listed.split_once(' ').with_context(|| format!("git has no commit {name}"))?;
        Ok(Commit { id: id.to_owned(), tree: tree.to_owned() })
    }

    /// Returns the tip of the ref `name`, unless it is one of the `known` ones or gone. It usually starts git only for a new tip.
    pub fn moved_ref(&self, name: &str, known: &[&str]) -> Result<Option<Commit>> {
        let loose = RepoPaths::at(&self.dir).map(|paths| paths.common_dir.join(name));
        if loose
            .and_then(|path| files::read_text(&path).ok()?)
            .is_some_and(|id| known.contains(&id.trim_end()))
        {
            return Ok(None);
        }
        self.resolve(name)?
            .filter(|tip| !known.contains(&tip.as_str()))
            .map(|tip| self.commit(&tip))
            .transpose()
    }

    pub fn merge(&self, ours: &str, theirs: &str) -> Result<Merge> {
        let args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
        let output = self.output(&args, b"")?;
        let text = output.text();
        let mut fields = text.split('\0').filter(|field| !field.is_empty()).map(str::to_owned);
        let (Some(code @ (0 | 1)), Some(tree)) = (output.code(), fields.next()) else {
            return Err(Self::failed(&args, &output));
        };
        let mut conflicts: Vec<String> = fields.collect();
        // Some conflicts, such as a directory renamed two ways, belong to no single file.
        if code == 1 && conflicts.is_empty() {
            conflicts.push(".".to_owned());
        }
        Ok(Merge { tree, conflicts })
    }

    /// Makes a commit for crank's own bookkeeping. It runs no hook, and is not signed.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut args = vec!["commit-tree", "--no-gpg-sign", tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        Ok(self.run_with_stdin(&args, message.as_bytes())?.text())
    }

    fn must_sign(&self) -> Result<bool> {
        Ok(self.run_optional(&["config", "--type=bool", "commit.gpgsign"])?.as_deref() == Some("true"))
    }

    /// Prepares a commit from [`Git::commit_tree`] for a branch that may be pushed. Returns a signed copy if
    /// `commit.gpgsign` is set, and otherwise the commit itself.
    pub fn sign_if_configured(&self, commit: &str) -> Result<String> {
        if !self.must_sign()? {
            return Ok(commit.to_owned());
        }
        let shown =
            self.run(&["log", "-1", "--no-show-signature", "--format=format:%P%n%B", commit, "--"])?;
        let (parents, message) = shown.split_once('\n').unwrap_or((&shown, ""));
        let tree = self.tree_of(commit)?;
        let mut args = vec!["commit-tree", "-S", &tree];
        args.extend(parents.split_whitespace().flat_map(|parent| ["-p", parent]));
        Ok(self.run_with_stdin(&args, message.as_bytes())?.text())
    }

    /// Makes a commit for the base branch with no worktree. Signing and the hooks on its message apply, but not
    /// `pre-commit`. It gets the `fallback` message if they refuse the first.
    pub fn commit_like_revert(
        &self,
        tree: &str,
        parent: &str,
        [message, fallback]: [String; 2],
    ) -> Result<String> {
        let scratch = tempfile::tempdir().context("cannot create a temporary directory")?;
        let path = scratch.path().join("COMMIT_EDITMSG");
        let file = path.to_string_lossy();
        let offer = |message: String| {
            files::write(&path, message)?;
            self.run(&["hook", "run", "--ignore-missing", "prepare-commit-msg", "--", &file, "message"])?;
            self.run(&["hook", "run", "--ignore-missing", "commit-msg", "--", &file])
        };
        offer(message).or_else(|refusal| offer(fallback).map_err(|_| refusal))?;
        let sign = if self.must_sign()? { "-S" } else { "--no-gpg-sign" };
        self.run(&["commit-tree", sign, "-p", parent, "-F", &file, tree])
    }

    /// Returns the id and message of each commit in `range` that mentions one of `phrases`, newest first.
    pub fn log_grep(&self, phrases: &[&str], range: &[&str]) -> Result<Vec<(String, String)>> {
        let greps: Vec<String> = phrases.iter().map(|phrase| format!("--grep={phrase}")).collect();
        let mut args =
            vec!["log", "-z", "--topo-order", "--no-show-signature", "--format=%H %B", "--fixed-strings"];
        args.extend(greps.iter().map(String::as_str).chain(range.iter().copied()).chain(["--"]));
        let split = |entry: &String| entry.split_once(' ').map(|(id, text)| (id.to_owned(), text.to_owned()));
        Ok(self.run_z(&args)?.iter().filter_map(split).collect())
    }

    pub fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let command = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
        self.run_z(&[&command[..], &[from, to]].concat())
    }

    pub fn blob_at(&self, tree: &str, path: &str) -> Result<Option<Blob>> {
        let line = self.run(&["ls-tree", "-z", tree, "--", &format!(":(literal){path}")])?;
        let [mode, "blob", id, ..] = line.split([' ', '\t']).collect::<Vec<_>>()[..] else { return Ok(None) };
        Ok(Some(Blob { mode: mode.to_owned(), id: id.to_owned() }))
    }

    /// Reads a blob as it would be checked out at `path`, with its filters and line ends applied.
    pub fn read_blob(&self, blob: &Blob, path: &str) -> Result<Vec<u8>> {
        Ok(self.run_with_stdin(&["cat-file", "--filters", &format!("--path={path}"), &blob.id], b"")?.stdout)
    }

    /// Stores `content` as `git add` would for a file at `path`.
    pub fn write_blob(&self, content: &[u8], path: &str) -> Result<String> {
        Ok(self.run_with_stdin(&["hash-object", "-w", "--stdin", &format!("--path={path}")], content)?.text())
    }

    /// Returns `tree` with one file replaced, or removed if `blob` is `None`.
    pub fn tree_with(&self, tree: &str, path: &str, blob: Option<&Blob>) -> Result<String> {
        let line = match blob {
            Some(Blob { mode, id }) => format!("{mode} {id}\t{path}\0"),
            None => format!("0 {}\t{path}\0", "0".repeat(tree.len())),
        };
        self.tree_from_scratch_index(|git| {
            git.run(&["read-tree", tree])?;
            git.run_with_stdin(&["update-index", "-z", "--index-info"], line.as_bytes()).map(drop)
        })
    }

    /// Returns a tree that holds only these files, each given as its path and its text.
    pub fn tree_of_texts(&self, texts: &[(String, String)]) -> Result<String> {
        let mut entries = String::new();
        for (path, text) in texts {
            entries += &format!("100644 {}\t{path}\0", self.write_blob(text.as_bytes(), path)?);
        }
        self.tree_from_scratch_index(|git| {
            git.run_with_stdin(&["update-index", "-z", "--index-info"], entries.as_bytes()).map(drop)
        })
    }

    /// Returns the tree of everything in this worktree that is not ignored, committed or not.
    pub fn snapshot(&self) -> Result<String> {
        self.snapshot_without(&[])
    }

    pub fn snapshot_without(&self, dirs: &[String]) -> Result<String> {
        let real_index = RepoPaths::at(&self.dir).map(|paths| paths.git_dir.join("index"));
        self.tree_from_scratch_index(|git| {
            // The real index knows which files are unchanged, and which ignored ones are tracked.
            if let (Some(from), Some(to)) = (real_index.filter(|index| index.exists()), &git.index) {
                std::fs::copy(&from, to)?;
                // git rereads files as new as the index itself; a later time would hide an edit to those.
                // But without its filter, a file that was only checked out would read as changed.
                let may_reread = !self.read_only.as_ref().is_some_and(|read_only| read_only.skips_filters());
                let later = std::time::Duration::from_secs(if may_reread { 0 } else { 1 });
                files::touch(to, from.metadata()?.modified()? + later)?;
            }
            if dirs.is_empty() {
                return git.stage_all();
            }
            git.run_on_paths(&["update-index", "--force-remove", "-z", "--stdin"], dirs)?;
            let others: Vec<String> = dirs.iter().map(|dir| format!(":(exclude,literal){dir}")).collect();
            git.run_on_paths(
                &["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"],
                &others,
            )
        })
    }

    /// Returns the tree of HEAD with these files as they are now, whatever git has been told to ignore.
    pub fn snapshot_of(&self, paths: &[String]) -> Result<String> {
        self.tree_from_scratch_index(|git| {
            git.run(&["read-tree", "HEAD"])?;
            git.run_on_paths(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], paths)
        })
    }

    /// Stages everything that is not ignored, also outside a sparse checkout.
    pub fn stage_all(&self) -> Result<()> {
        self.run(&["add", "--all", "--sparse"]).map(drop)
    }

    fn tree_from_scratch_index(&self, fill: impl FnOnce(&Git) -> Result<()>) -> Result<String> {
        let scratch = tempfile::tempdir().context("cannot create a temporary directory")?;
        let git = Git { index: Some(scratch.path().join("index")), ..self.clone() };
        fill(&git)?;
        git.run(&["write-tree"])
    }
}
