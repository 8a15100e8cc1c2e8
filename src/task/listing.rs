//! Reads all the task files in one directory.

use std::io;
use std::path::{Path, PathBuf};

use super::cache::{self, Files, ParseResult};
use super::names::{self, EXTENSION};
use super::{Invalid, Problem, TaskList, document::READ_LIMIT, parse::parse_listed};
use crate::sys::files;
use crate::sys::stat::{self, Dir, Nanos, Stamp};

pub struct TaskDir<'a> {
    pub dir: &'a Path,
    pub cache: Option<PathBuf>,
}

impl Files for TaskDir<'_> {
    fn now(&self) -> Nanos {
        stat::now()
    }

    fn file_clock(&self) -> Option<Nanos> {
        stat::file_clock(self.cache.as_ref()?.parent()?)
    }

    fn read(&self, id: &str) -> Option<(ParseResult, Option<Stamp>)> {
        let path = self.dir.join(format!("{id}{EXTENSION}"));
        let read = || -> io::Result<_> {
            let (file, metadata) = files::open_regular(&path)?;
            Ok((Stamp::of(&file), files::read_open(file, metadata.len(), READ_LIMIT)?))
        };
        match read() {
            Ok((stamp, bytes)) => match names::unprintable(id) {
                Some(problem) => Some((Err(problem), stamp)),
                None => Some((parse_listed(id, &bytes), stamp)),
            },
            // A dangling symlink is also "not found", but it must be listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => None,
            Err(error) => Some((Err(Problem::whole_file(format!("cannot be read: {error}"))), None)),
        }
    }
}

fn stem(name: &str) -> &str {
    &name[..name.len() - EXTENSION.len()]
}

/// Returns the task file names in one string, each followed by a slash, and the misnamed files.
fn scan_names(dir: &Dir) -> io::Result<(String, Vec<Invalid>)> {
    let mut joined = String::new();
    let mut misnamed = Vec::new();
    dir.each_name(|bytes| match str::from_utf8(bytes) {
        Ok(name) if name.strip_suffix(EXTENSION).is_some_and(names::is_id) => joined.extend([name, "/"]),
        Ok(name) => {
            if let Some(problem) = names::misnamed(name) {
                misnamed.push(Invalid { id: name.into(), problem });
            }
        }
        Err(_) => {
            let name = String::from_utf8_lossy(bytes).into_owned();
            if name.strip_suffix(EXTENSION).is_some_and(names::is_id) || names::misnamed(&name).is_some() {
                let problem = Problem::whole_file("the file's name is not UTF-8; rename it");
                misnamed.push(Invalid { id: name, problem });
            }
        }
    })?;
    Ok((joined, misnamed))
}

impl TaskDir<'_> {
    /// Lists the tasks. A missing directory has none.
    pub fn list(&self) -> io::Result<TaskList> {
        let Some(dir) = files::optional(Dir::open(self.dir))? else { return Ok(TaskList::default()) };
        let (joined, misnamed) = scan_names(&dir)?;
        let mut names: Vec<&str> = joined.split_terminator('/').collect();
        names.sort_unstable_by_key(|name| stem(name).as_bytes());
        // Some file systems list a name twice if its file is replaced during the scan.
        names.dedup();
        let ids: Vec<&str> = names.iter().map(|name| stem(name)).collect();

        let stored = self.cache.as_ref().and_then(|path| files::read(path).ok()?).unwrap_or_default();
        let (mut list, new) = cache::list(&stored, &ids, &dir.stamps(&names), self);
        if let (Some(path), Some(new)) = (&self.cache, new) {
            // The cache is optional, so a failed write is ignored.
            let _ = files::write_private(path, new);
        }
        if !misnamed.is_empty() {
            list.invalid.extend(misnamed.into_iter().filter(|file| ids.binary_search(&&*file.id).is_err()));
            list.invalid.sort_by(|a, b| a.id.cmp(&b.id));
        }
        Ok(list)
    }
}
