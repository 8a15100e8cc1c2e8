//! The runner's own repository for a project. It has no remote, and each slot is a worktree of it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::link::protocol::{Open, Sync};
use crate::runner::sidecar::GIT_SETTINGS_VARIABLE;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{env, files, lock::Lock, text};

/// A job can write the repository's config, so crank's own git runs nothing that is named there.
const INERT: &str = "'core.hooksPath'='/dev/null' 'core.fsmonitor'='false' 'core.sparseCheckout'='false'";
pub const EMPTY: &str = "refs/crank/empty";

pub struct Repository {
    /// Holds the repository, the slots and their locks.
    pub root: PathBuf,
    pub dir: PathBuf,
    /// Held while a slot is chosen or made.
    _lock: Lock,
}

pub fn git_at(dir: &Path) -> Git<'static> {
    let mut settings = env::Changes::default();
    settings.set(GIT_SETTINGS_VARIABLE, INERT);
    Git::at(dir).with_env(settings)
}

/// Sets the refs that all slots share: the base and its tags. `common_dir` is the repository's git directory.
pub fn share_refs(common_dir: &Path, sync: &Sync) -> Result<()> {
    let base = git::branch_ref(&sync.base);
    let refs = sync.tags.iter().map(|(name, id)| (name, id)).chain([(&base, &sync.base_tip)]);
    let updates: String = refs.map(|(name, id)| format!("update {name} {id}\n")).collect();
    let _lock = Lock::take(&common_dir.join("crank-refs"))?;
    // As at home, the base is then checked out elsewhere, and no agent can switch to it.
    files::write(&common_dir.join("HEAD"), format!("ref: {base}\n"))?;
    git_at(common_dir).run_with_stdin(&["update-ref", "--stdin"], updates.as_bytes()).map(drop)
}

impl Repository {
    /// The first project of a name gets that alone, so that an image can have its agent trust the path beforehand.
    pub fn lock(open: &Open) -> Result<Repository> {
        let all = env::crank_home()?.join("runner");
        files::make_dir(&all)?;
        let plain = all.canonicalize()?.join(text::slug(&open.project_name));
        let owner = plain.join("owner");
        files::create_document(&owner, open.project_key.as_bytes())?;
        let is_ours = files::read_text(&owner)?.as_ref() == Some(&open.project_key);
        let root = if is_ours { plain } else { plain.with_file_name(text::safe_name(&open.project_key)) };
        let repository =
            Repository { _lock: Lock::take(&root.join("locks/repository"))?, dir: root.join("repo"), root };
        if !repository.root.join("ready").exists() {
            repository.create(open)?;
        }
        Ok(repository)
    }

    fn create(&self, open: &Open) -> Result<()> {
        git::require()?;
        files::make_dir(&self.dir)?;
        let git = git_at(&self.dir);
        git.run(&["init", "--quiet", &format!("--object-format={}", open.object_format)])?;
        let [name, address] = &open.identity;
        for (key, value) in
            [("extensions.worktreeConfig", "true"), ("user.name", name), ("user.email", address)]
        {
            git.run(&["config", key, value])?;
        }
        // A worktree has to begin at some commit.
        git.set_ref(EMPTY, &git.commit_tree(&git.empty_tree()?, &[], "Nothing yet")?)?;
        files::write(&self.root.join("ready"), "")
    }

    /// Makes a worktree at `dir` whose own ignore rules are in `excludes`, unless a whole one is there. Returns whether it did.
    pub fn ensure_worktree(&self, dir: &Path, excludes: &Path) -> Result<bool> {
        if RepoPaths::at(dir).is_some_and(|paths| paths.git_dir.join("config.worktree").exists()) {
            return Ok(false);
        }
        files::force_remove_tree(dir)?;
        git::forget_worktree(&self.dir.join(".git"), dir)?;
        git_at(&self.dir).run(&["worktree", "add", "--quiet", "--detach", &dir.to_string_lossy(), EMPTY])?;
        git_at(dir).run(&["config", "--worktree", "core.excludesFile", &excludes.to_string_lossy()])?;
        Ok(true)
    }
}
