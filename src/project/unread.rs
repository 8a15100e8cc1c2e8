//! Finds tasks in a `.crank/` that crank does not read: a subproject's, or another worktree's.

use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, fmt};

use anyhow::Result;

use super::Project;
use crate::store::LockName;
use crate::sys::git::paths::RepoPaths;
use crate::sys::{files, text};
use crate::task::{FOLDER_NAME, Folder, TaskList};

/// Deep enough for `packages/web/.crank/`.
const NEARBY_DEPTH: usize = 2;
/// Keeps the search short beside a directory of many thousands of files.
const NEARBY_ENTRIES: usize = 2000;

/// How far to search. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Search {
    /// The current directory and those above it.
    Here,
    /// The user's other worktrees, and the first levels of the main checkout.
    Nearby,
    /// All that git lists in the main checkout.
    Everywhere,
}

#[derive(Debug)]
pub struct UnreadFolder {
    dir: PathBuf,
    ids: Vec<String>,
    /// The `.crank/` that is read.
    home_dir: PathBuf,
}

impl fmt::Display for UnreadFolder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "crank does not read {}, which contains {} ({}); move task files to {}",
            self.dir.display(),
            text::pluralize(self.ids.len(), "task"),
            text::abbreviate_list(&self.ids),
            self.home_dir.display()
        )
    }
}

impl Project {
    /// Returns the other `.crank/` directories with unfinished tasks that are not among the `known` ones.
    pub fn unread_folders(&self, known: &TaskList, search: Search) -> Vec<UnreadFolder> {
        let mut places = BTreeSet::from_iter(self.dirs_around_start());
        if search >= Search::Nearby {
            places.extend(self.other_worktrees());
            places.extend(self.subdirectories());
        }
        if search == Search::Everywhere {
            places.extend(self.subprojects().unwrap_or_default());
        }
        places.remove(&self.home);
        let unread = |place: &PathBuf| {
            let folder = Folder::new(place, self.store.lock_path(LockName::TaskFile));
            let mut ids = folder.unfinished_beyond(known);
            if !ids.is_empty() && RepoPaths::at(place).is_some() {
                // A worktree on an older commit still has the tasks that the home has deleted since.
                let shared = self.tasks_at_fork(place).unwrap_or_default();
                ids.retain(|id| !shared.contains(&Folder::path_in_git(id)));
            }
            let home_dir = self.tasks.dir().to_owned();
            (!ids.is_empty()).then(|| UnreadFolder { dir: folder.dir().to_owned(), ids, home_dir })
        };
        places.iter().filter_map(unread).collect()
    }

    fn is_task_worktree(&self, top: &Path) -> bool {
        top.parent().is_some_and(|dir| dir.ends_with(self.key()))
    }

    fn dirs_around_start(&self) -> Vec<PathBuf> {
        let Some(top) = self.paths.top.as_ref().filter(|top| !self.is_task_worktree(top)) else {
            return Vec::new();
        };
        let start = self.start_dir.canonicalize().unwrap_or_default();
        start.ancestors().take_while(|dir| dir.starts_with(top)).map(Path::to_owned).collect()
    }

    fn other_worktrees(&self) -> Vec<PathBuf> {
        let records = self.paths.common_dir.join("worktrees");
        let top_of = |name: &String| {
            let dot_git = files::read_text(&records.join(name).join("gitdir")).ok()??;
            records.join(name).join(dot_git.trim_end_matches('\n')).parent()?.canonicalize().ok()
        };
        let names = files::names_in(&records).unwrap_or_default();
        let linked = names.iter().filter_map(top_of).filter(|top| !self.is_task_worktree(top));
        linked.chain(self.paths.main_worktree()).collect()
    }

    /// Returns the directories near the top of the main checkout. A nested repository has tasks of its own.
    fn subdirectories(&self) -> Vec<PathBuf> {
        let is_searched = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_skipped = name.starts_with('.') || name == "node_modules";
            !entry.file_type().is_dir() || !(is_skipped || entry.path().join(".git").exists())
        };
        let walk = walkdir::WalkDir::new(&self.home).min_depth(1).max_depth(NEARBY_DEPTH);
        let entries = walk.into_iter().filter_entry(is_searched).flatten().take(NEARBY_ENTRIES);
        entries.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path).collect()
    }

    fn subprojects(&self) -> Result<Vec<PathBuf>> {
        let pathspec = format!(":(glob)*/**/{FOLDER_NAME}/*.md");
        let args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", &pathspec];
        let files = self.git().read_only()?.run_z(&args)?;
        Ok(files
            .iter()
            .filter_map(|file| Some(self.home.join(Path::new(file).parent()?.parent()?)))
            .collect())
    }

    /// Returns the files in `.crank/` at the last commit that `worktree` shares with the main checkout.
    fn tasks_at_fork(&self, worktree: &Path) -> Result<Vec<String>> {
        let git = self.git();
        let Some(head) = git.in_dir(worktree).resolve("HEAD")? else { return Ok(Vec::new()) };
        let Some(fork) = git.merge_base("HEAD", &head)? else { return Ok(Vec::new()) };
        git.run_z(&["ls-tree", "-z", "--name-only", &fork, "--", &format!("{FOLDER_NAME}/")])
    }
}
