//! The `.crank/` folder: which files are tasks, and reading and rewriting them.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Document, Invalid, Problem, Status, Task, document::MAX_FILE_BYTES, parse};
use crate::{
    error::failure,
    sys::{files, lock::Lock},
};

pub const FOLDER_NAME: &str = ".crank";
const ARCHIVE: &str = "archive";
const NOT_TASKS: [&str; 3] = ["README", "AGENTS", "CLAUDE"];

#[derive(Clone, Debug)]
pub struct Folder {
    dir: PathBuf,
    /// Held while a file is rewritten. Never the file itself, which is replaced by rename.
    lock: PathBuf,
}

/// Both lists are sorted by id.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskList {
    pub tasks: Vec<Task>,
    pub invalid: Vec<Invalid>,
}

impl TaskList {
    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.binary_search_by(|task| task.id.as_str().cmp(id)).ok().map(|at| &self.tasks[at])
    }

    pub fn problem(&self, id: &str) -> Option<&Problem> {
        self.invalid
            .binary_search_by(|file| file.id.as_str().cmp(id))
            .ok()
            .map(|at| &self.invalid[at].problem)
    }
}

fn is_id(id: &str) -> bool {
    !id.is_empty()
        && !id.starts_with('.')
        && !id.contains(['/', '\0'])
        && !NOT_TASKS.iter().any(|name| name.eq_ignore_ascii_case(id))
}

/// Reads one byte past the limit at most, so that a huge file costs nothing.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let (file, metadata) = files::open_regular(path)?;
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len().min(MAX_FILE_BYTES) + 1).unwrap_or(0));
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn ids_in(dir: &Path) -> Result<Vec<String>> {
    let names = files::names_in(dir)?;
    Ok(names
        .iter()
        .filter_map(|name| name.strip_suffix(".md"))
        .filter(|id| is_id(id))
        .map(str::to_owned)
        .collect())
}

impl Folder {
    pub fn new(checkout: &Path, lock: PathBuf) -> Folder {
        Folder { dir: checkout.join(FOLDER_NAME), lock }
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

    /// The task's path from the top of a checkout, as git names it.
    pub fn path_in_git(id: &str) -> String {
        format!("{FOLDER_NAME}/{id}.md")
    }

    pub fn path_of(&self, task: &Task) -> PathBuf {
        if task.archived { self.archive_path(&task.id) } else { self.path(&task.id) }
    }

    /// Where the file with this id is, in the archive or not.
    pub fn locate(&self, id: &str) -> Option<PathBuf> {
        [self.path(id), self.archive_path(id)]
            .into_iter()
            .find(|path| is_id(id) && path.symlink_metadata().is_ok())
    }

    pub(super) fn is_taken(&self, id: &str) -> bool {
        self.locate(id).is_some()
    }

    pub fn require(&self, id: &str) -> Result<PathBuf> {
        self.locate(id).ok_or_else(|| {
            failure(format!("there is no task `{id}`"), "`crank task list --all` shows the ids")
        })
    }

    /// `None` if there is no such task.
    pub fn read(&self, id: &str) -> Option<Result<Task, Problem>> {
        let path = self.locate(id)?;
        let read =
            read_bounded(&path).map_err(|error| Problem::whole_file(format!("cannot be read: {error}")));
        let task = read.and_then(|bytes| parse(id, &bytes));
        if path == self.path(id) {
            return Some(task);
        }
        // Whatever an archived file holds, it counts as closed.
        let task =
            task.unwrap_or_else(|_| Task { id: id.to_owned(), title: id.to_owned(), ..Task::default() });
        Some(Ok(Task { archived: true, status: Status::Closed, ..task }))
    }

    /// The task, or an error that says what is wrong with its file.
    pub fn task(&self, id: &str) -> Result<Task> {
        self.parsed(id, &self.bytes(id)?)
    }

    pub fn parsed(&self, id: &str, bytes: &[u8]) -> Result<Task> {
        parse(id, bytes).map_err(|problem| self.invalid(id, &problem))
    }

    pub fn invalid(&self, id: &str, problem: &Problem) -> anyhow::Error {
        failure(
            format!("{}: {problem}", self.path(id).display()),
            format!("fix it with `crank task edit {id}`"),
        )
    }

    pub fn bytes(&self, id: &str) -> Result<Vec<u8>> {
        let path = self.require(id)?;
        read_bounded(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn document(&self, id: &str) -> Result<Document> {
        Document::decode(&self.bytes(id)?).map_err(|problem| self.invalid(id, &problem))
    }

    pub fn list(&self) -> Result<TaskList> {
        let mut ids = ids_in(&self.dir)?;
        ids.extend(ids_in(&self.archive_dir()).unwrap_or_default());
        ids.sort_unstable();
        ids.dedup();
        let mut list = TaskList::default();
        for id in ids {
            match self.read(&id) {
                Some(Ok(task)) => list.tasks.push(task),
                Some(Err(problem)) => list.invalid.push(Invalid { id, problem }),
                None => {}
            }
        }
        Ok(list)
    }

    /// Keeps crank's other writers off the task files.
    pub fn lock(&self) -> Result<Lock> {
        Lock::take(&self.lock)
    }

    /// Rewrites one file, unless that would turn a valid task into an invalid one. Whether it changed.
    pub fn edit(&self, id: &str, change: impl FnOnce(&mut Document) -> Result<(), Problem>) -> Result<bool> {
        let _lock = self.lock()?;
        let old = self.bytes(id)?;
        let mut document = self.document(id)?;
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

    /// Moves an archived task back among the others.
    pub fn unarchive(&self, id: &str) -> Result<()> {
        let _lock = self.lock()?;
        let path = self.require(id)?;
        if path == self.path(id) { Ok(()) } else { files::rename(&path, &self.path(id)) }
    }
}
