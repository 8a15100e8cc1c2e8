//! The `.crank/` directory: finds, reads and rewrites task files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::cache::Files;
use super::names::{EXTENSION, is_id, misnamed};
use super::{Document, Problem, Status, Task, TaskList, document::READ_LIMIT, listing::TaskDir, parse};
use crate::error::failure;
use crate::sys::{files, lock::Lock, text};

pub const FOLDER_NAME: &str = ".crank";
const ARCHIVE: &str = "archive";
const CACHE: &str = "tasks";
const ARCHIVE_CACHE: &str = "archived-tasks";

#[derive(Clone, Debug)]
pub struct Folder {
    dir: PathBuf,
    /// Locked while a file is rewritten. The file itself cannot be locked, as a rename replaces it.
    lock: PathBuf,
    cache_dir: Option<PathBuf>,
}

/// Marks a task as archived. It then counts as closed, whatever its file contains.
fn archived(task: Task) -> Task {
    Task { archived: true, status: Status::Closed, ..task }
}

/// Returns the task that stands in for an archived file that cannot be read.
fn stand_in(id: &str) -> Task {
    Task { id: id.to_owned(), title: id.to_owned(), ..Task::default() }
}

fn no_such_task(id: &str) -> anyhow::Error {
    failure(format!("there is no task `{id}`"), "run `crank list --all` to see the ids")
}

impl Folder {
    pub fn new(checkout: &Path, lock: PathBuf) -> Folder {
        Folder { dir: checkout.join(FOLDER_NAME), lock, cache_dir: None }
    }

    /// Lets [`Folder::list`] keep a cache in `dir`. Everything else always reads the file itself.
    pub fn cached_in(self, dir: PathBuf) -> Folder {
        Folder { cache_dir: Some(dir), ..self }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn archive_dir(&self) -> PathBuf {
        self.dir.join(ARCHIVE)
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.dir.join(format!("{id}.md"))
    }

    fn archive_path(&self, id: &str) -> PathBuf {
        self.archive_dir().join(format!("{id}.md"))
    }

    /// Returns the task's path from the top of a checkout, as git names it.
    pub fn path_in_git(id: &str) -> String {
        format!("{FOLDER_NAME}/{id}.md")
    }

    pub fn archive_path_in_git(id: &str) -> String {
        format!("{FOLDER_NAME}/{ARCHIVE}/{id}.md")
    }

    /// Returns the id of the task whose file is at this path in git, archived or not.
    pub fn id_in_git(path: &str) -> Option<&str> {
        let name = path.strip_prefix(FOLDER_NAME)?.strip_prefix('/')?;
        let archived = name.strip_prefix(ARCHIVE).and_then(|rest| rest.strip_prefix('/'));
        archived.unwrap_or(name).strip_suffix(EXTENSION).filter(|id| is_id(id))
    }

    pub fn path_of(&self, task: &Task) -> PathBuf {
        if task.archived { self.archive_path(&task.id) } else { self.path(&task.id) }
    }

    /// Returns the path of an invalid file. The id of a misnamed file is its whole name.
    pub fn path_of_invalid(&self, id: &str) -> PathBuf {
        let is_whole_name = misnamed(id).is_some() || id.contains(char::REPLACEMENT_CHARACTER);
        self.locate(id).unwrap_or_else(|| if is_whole_name { self.dir.join(id) } else { self.path(id) })
    }

    /// Finds the file with this id, in the archive or outside it.
    pub fn locate(&self, id: &str) -> Option<PathBuf> {
        [self.path(id), self.archive_path(id)]
            .into_iter()
            .chain(misnamed(id).map(|_| self.dir.join(id)))
            .find(|path| is_id(id) && path.symlink_metadata().is_ok() && self.is_spelled_so(path))
    }

    /// Whether an existing file has this very name. A Mac also finds it in another case or form of Unicode, while
    /// ids are compared by their bytes.
    fn is_spelled_so(&self, path: &Path) -> bool {
        let (Some(dir), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let is_exact = name.is_ascii() && !self.dir.with_file_name(FOLDER_NAME.to_uppercase()).exists();
        is_exact
            || dir
                .read_dir()
                .is_ok_and(|mut entries| entries.any(|it| it.is_ok_and(|it| it.file_name() == name)))
    }

    pub fn require(&self, id: &str) -> Result<PathBuf> {
        self.locate(id).ok_or_else(|| no_such_task(id))
    }

    pub fn require_all(&self, ids: &[String]) -> Result<()> {
        ids.iter().try_for_each(|id| self.require(id).map(drop))
    }

    /// Reads a task from its file. Returns `None` if there is no such task.
    pub fn read(&self, id: &str) -> Option<Result<Task, Problem>> {
        let path = self.locate(id)?;
        let read_in = |dir: &Path| TaskDir { dir, cache: None }.read(id).map(|(parsed, _)| parsed);
        if path == self.path(id) {
            read_in(&self.dir)
        } else if path == self.archive_path(id) {
            read_in(&self.archive_dir()).map(|parsed| Ok(archived(parsed.unwrap_or_else(|_| stand_in(id)))))
        } else {
            misnamed(id).map(Err)
        }
    }

    /// Reads a task, or fails with what is wrong with its file.
    pub fn task(&self, id: &str) -> Result<Task> {
        self.read(id).ok_or_else(|| no_such_task(id))?.map_err(|problem| self.invalid(id, &problem))
    }

    pub fn parsed(&self, id: &str, bytes: &[u8]) -> Result<Task> {
        parse(id, bytes).map_err(|problem| self.invalid(id, &problem))
    }

    pub fn invalid(&self, id: &str, problem: &Problem) -> anyhow::Error {
        let path = self.path_of_invalid(id);
        // A problem without a line is not in the text, and its cause already says what to do.
        let hint = problem.line.map(|_| format!("fix it with `crank task edit {}`", text::quoted(id)));
        failure(format!("{}: {problem}", path.display()), hint.unwrap_or_default())
    }

    pub fn bytes(&self, id: &str) -> Result<Vec<u8>> {
        let path = self.require(id)?;
        files::read_up_to(&path, READ_LIMIT).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn document(&self, id: &str) -> Result<Document> {
        Document::decode(&self.bytes(id)?).map_err(|problem| self.invalid(id, &problem))
    }

    /// Lists all tasks. They may come from the cache, so read a task again before running its commands.
    pub fn list(&self) -> Result<TaskList> {
        let list_in = |dir: &Path, name: &str| {
            let task_dir = TaskDir { dir, cache: self.cache_dir.as_ref().map(|cache| cache.join(name)) };
            task_dir.list().with_context(|| format!("cannot read {}", dir.display()))
        };
        let mut list = list_in(&self.dir, CACHE)?;
        let archive_dir = self.archive_dir();
        if !archive_dir.is_dir() {
            return Ok(list);
        }
        let archive = list_in(&archive_dir, ARCHIVE_CACHE)?;
        let unreadable = archive.invalid.iter().filter(|file| self.locate(&file.id).is_some());
        let mut closed = archive.tasks;
        closed.extend(unreadable.map(|file| stand_in(&file.id)));
        closed.retain(|task| list.task(&task.id).is_none() && list.problem(&task.id).is_none());
        list.tasks.extend(closed.into_iter().map(archived));
        list.tasks.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(list)
    }

    /// Returns the ids of the unfinished tasks that `known` lacks. It opens no other task's file.
    pub fn unfinished_beyond(&self, known: &TaskList) -> Vec<String> {
        let names = files::names_in(&self.dir).unwrap_or_default();
        let is_unknown = |id: &&str| known.task(id).is_none() && known.problem(id).is_none();
        let is_unfinished = |id: &&str| match self.read(id) {
            Some(Ok(task)) => !task.status.is_over(),
            Some(Err(_)) => true,
            None => false,
        };
        let ids = names.iter().filter_map(|name| name.strip_suffix(EXTENSION));
        ids.filter(is_unknown).filter(is_unfinished).map(str::to_owned).collect()
    }

    /// Returns whether the file matches a listed task. If not, the cache may be wrong, and is deleted.
    pub fn confirm(&self, listed: &Task) -> bool {
        let is_current = self.read(&listed.id).is_some_and(|task| task.as_ref() == Ok(listed));
        if !is_current && let Some(dir) = &self.cache_dir {
            let _ = files::remove(&dir.join(CACHE));
            let _ = files::remove(&dir.join(ARCHIVE_CACHE));
        }
        is_current
    }

    /// Locks the task files against crank's other writers.
    pub fn lock(&self) -> Result<Lock> {
        Lock::take(&self.lock)
    }

    pub fn try_lock(&self) -> Result<Option<Lock>> {
        Lock::try_take(&self.lock)
    }

    /// Rewrites one file, unless that would make a valid task invalid. Returns whether it changed.
    pub fn edit(&self, id: &str, change: impl FnOnce(&mut Document) -> Result<(), Problem>) -> Result<bool> {
        self.edit_under(&self.lock()?, id, change)
    }

    /// Like [`Folder::edit`], for a caller that already holds the lock.
    pub fn edit_under(
        &self,
        _lock: &Lock,
        id: &str,
        change: impl FnOnce(&mut Document) -> Result<(), Problem>,
    ) -> Result<bool> {
        let old = self.bytes(id)?;
        let mut document = Document::decode(&old).map_err(|problem| self.invalid(id, &problem))?;
        let not_changed = |problem: Problem| match parse(id, &old) {
            Err(already) if problem.line.is_some() && already.line == problem.line => {
                self.invalid(id, &problem)
            }
            _ => failure(format!("{id} was not changed: {}", problem.cause), ""),
        };
        change(&mut document).map_err(not_changed)?;
        let new = document.encode();
        if let (Err(problem), Ok(_)) = (parse(id, &new), parse(id, &old)) {
            return Err(not_changed(problem));
        }
        if new != old {
            files::write_document(&self.require(id)?, &new)?;
        }
        Ok(new != old)
    }

    /// Moves a task out of the archive.
    pub fn unarchive(&self, _lock: &Lock, id: &str) -> Result<()> {
        let path = self.require(id)?;
        if path == self.path(id) { Ok(()) } else { files::rename(&path, &self.path(id)) }
    }
}
