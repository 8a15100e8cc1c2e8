//! Reads and writes files. Every write is a temp file and a rename, or one appended line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use super::clock::Time;

/// Temp files start with a dot and end in this, so that no listing mistakes one for the real thing.
pub const TEMP_SUFFIX: &str = ".crank-tmp";

pub(super) fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// The directories that are never made as the parent of something else, each with a path that it always has.
static ANCHORS: Mutex<BTreeMap<PathBuf, PathBuf>> = Mutex::new(BTreeMap::new());

/// From now on, no directory is made in `dir` once `sign` is gone. Any write would otherwise bring back a
/// repository that has moved, or keep one alive that is being deleted.
pub fn never_create(dir: &Path, sign: &Path) {
    ANCHORS.lock().unwrap_or_else(PoisonError::into_inner).insert(dir.to_owned(), sign.to_owned());
}

/// Returns the directory at or above `path` that [`never_create`] was given, if that is gone.
pub fn lost_anchor(path: &Path) -> Option<PathBuf> {
    let anchors = ANCHORS.lock().unwrap_or_else(PoisonError::into_inner);
    anchors.iter().find(|(dir, sign)| path.starts_with(dir) && !sign.exists()).map(|(dir, _)| dir.clone())
}

fn create_dirs(dir: &Path) -> io::Result<()> {
    match lost_anchor(dir) {
        Some(gone) => {
            Err(io::Error::new(io::ErrorKind::NotFound, format!("{} was moved or deleted", gone.display())))
        }
        None => fs::create_dir_all(dir),
    }
}

/// Returns what tells a directory from another that has taken its place.
pub fn identity(dir: &Path) -> Option<u64> {
    dir.metadata().ok().map(|metadata| metadata.ino())
}

pub fn make_dir(dir: &Path) -> Result<()> {
    create_dirs(dir).with_context(|| cannot("create", dir))
}

/// Runs `create`. If the parent directory of `path` is missing, makes it and runs `create` again.
pub(super) fn with_parent<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            create_dirs(parent)?;
            create()
        }
        (result, _) => result,
    }
}

fn temp_beside(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".").suffix(TEMP_SUFFIX).permissions(fs::Permissions::from_mode(mode));
    let mut temp = with_parent(path, || builder.tempfile_in(path.parent().unwrap_or(Path::new("."))))?;
    temp.as_file_mut().write_all(bytes)?;
    Ok(temp)
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let write = || -> io::Result<File> { Ok(temp_beside(path, bytes, mode)?.persist(path)?) };
    write().map(drop).with_context(|| cannot("write", path))
}

/// Replaces one of crank's own files. It survives the death of any process, but is not flushed to disk.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, bytes.as_ref(), 0o666)
}

/// Replaces a file like [`write`], and makes it readable by the user alone.
pub fn write_private(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, bytes.as_ref(), 0o600)
}

/// Replaces a file like [`write`], and makes it executable.
pub fn write_script(path: &Path, text: &str) -> Result<()> {
    replace(path, text.as_bytes(), 0o777)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, serde_json::to_string(value).with_context(|| cannot("write", path))? + "\n")
}

/// Replaces a file that a person wrote: through a link, with its permissions, and flushed to disk.
pub fn write_document(path: &Path, bytes: &[u8]) -> Result<()> {
    rewrite(path, bytes, File::sync_data)
}

/// Replaces a file like [`write_document`] but without a flush, for a copy that can be made again.
pub fn write_unflushed(path: &Path, bytes: &[u8]) -> Result<()> {
    rewrite(path, bytes, |_| Ok(()))
}

fn rewrite(path: &Path, bytes: &[u8], flush: fn(&File) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<File> {
        let target = optional(path.canonicalize())?.unwrap_or_else(|| path.to_owned());
        let temp = temp_beside(&target, bytes, 0o666)?;
        if let Some(old) = optional(target.metadata())? {
            temp.as_file().set_permissions(old.permissions())?;
        }
        flush(temp.as_file())?;
        Ok(temp.persist(target)?)
    };
    write().map(drop).with_context(|| cannot("write", path))
}

/// Creates a whole document atomically, and returns `false` if the name is taken.
pub fn create_document(path: &Path, bytes: &[u8]) -> Result<bool> {
    let create = || -> io::Result<File> {
        let temp = temp_beside(path, bytes, 0o666)?;
        temp.as_file().sync_data()?;
        Ok(temp.persist_noclobber(path)?)
    };
    match create() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error).with_context(|| cannot("create", path)),
        Ok(_) => Ok(true),
    }
}

/// Flushes these files to disk, with their directories. One that does not exist is skipped.
pub fn flush(paths: &[PathBuf]) -> Result<()> {
    const THREADS: usize = 16;
    let dirs: BTreeSet<&Path> = paths.iter().filter_map(|path| path.parent()).collect();
    // A link cannot be flushed, and what it leads to may be anything.
    let all: Vec<&Path> =
        paths.iter().map(PathBuf::as_path).filter(|path| !path.is_symlink()).chain(dirs).collect();
    let flush_one = |path: &&Path| match File::open(path).and_then(|file| Ok(rustix::fs::fsync(file)?)) {
        // Some file systems cannot flush a directory.
        Err(error) if path.is_file() => Err(error).with_context(|| cannot("flush", path)),
        _ => Ok(()),
    };
    // Flushes that wait together share one write of the journal.
    std::thread::scope(|scope| {
        let start = |chunk| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || <[_]>::iter(chunk).try_for_each(flush_one))
        };
        let threads: io::Result<Vec<_>> = all.chunks(all.len().div_ceil(THREADS).max(1)).map(start).collect();
        threads?
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

pub fn open_for_append(path: &Path) -> Result<File> {
    let open = || OpenOptions::new().read(true).append(true).create(true).open(path);
    with_parent(path, open).with_context(|| cannot("write", path))
}

/// Appends one line in one write, so that the lines of several writers never mix.
pub fn append_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut file = open_for_append(path)?;
    let mut line = serde_json::to_string(value)? + "\n";
    // A full disk can leave half a line, which must not swallow this one.
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        let mut last = [0];
        file.read_exact_at(&mut last, end)?;
        if last != [b'\n'] {
            line.insert(0, '\n');
        }
    }
    file.write_all(line.as_bytes()).with_context(|| cannot("write", path))
}

/// Opens a regular file; anything else is refused without blocking, a FIFO too.
pub fn open_regular(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok((file, metadata))
}

/// Reads at most `limit` bytes of an open file that has about `size` bytes left.
pub fn read_open(file: File, size: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(size.min(limit) + 1).unwrap_or(0))?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    read_open(file, metadata.len(), limit)
}

/// Reads from `offset` on, and returns `None` if there is no such file.
pub fn read_from(path: &Path, offset: u64) -> Result<Option<Vec<u8>>> {
    let read = || -> io::Result<Vec<u8>> {
        let (mut file, metadata) = open_regular(path)?;
        file.seek(io::SeekFrom::Start(offset))?;
        read_open(file, metadata.len().saturating_sub(offset), u64::MAX)
    };
    optional(read()).with_context(|| cannot("read", path))
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    read_from(path, 0)
}

pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes);
    read(path)?.map(parse).transpose().with_context(|| format!("{} is damaged", path.display()))
}

/// Returns the names in a directory, sorted, without dot files. A missing directory has none.
pub fn names_in(dir: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in optional(fs::read_dir(dir)).with_context(|| cannot("read", dir))?.into_iter().flatten() {
        let name = entry.with_context(|| cannot("read", dir))?.file_name();
        names.extend(name.into_string().ok().filter(|name| !name.starts_with('.')));
    }
    names.sort_unstable();
    Ok(names)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    with_parent(to, || fs::rename(from, to)).with_context(|| cannot("move", from))
}

/// Removes a file, and returns whether it existed.
pub fn remove(path: &Path) -> Result<bool> {
    Ok(optional(fs::remove_file(path)).with_context(|| cannot("remove", path))?.is_some())
}

pub fn remove_tree(dir: &Path) -> Result<()> {
    optional(fs::remove_dir_all(dir)).map(drop).with_context(|| cannot("remove", dir))
}

pub fn modified(path: &Path) -> Option<Time> {
    path.metadata().and_then(|metadata| metadata.modified()).ok().map(Time::from)
}

/// Returns when the file was last written, renamed or created.
pub fn changed(path: &Path) -> Option<Time> {
    let metadata = path.symlink_metadata().ok()?;
    Some(Time(metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000))
}

/// Returns when the file was created, or the epoch if the file system does not record that.
pub fn created_at(path: &Path) -> Option<Time> {
    path.symlink_metadata().ok().map(|metadata| metadata.created().map(Time::from).unwrap_or_default())
}

/// Sets the modification time of a file, and creates the file if it is missing.
pub fn touch(path: &Path, time: std::time::SystemTime) -> Result<()> {
    open_for_append(path)?.set_modified(time).with_context(|| cannot("write", path))
}

/// Sets the modification time of a file, even a read-only one.
pub fn set_modified(path: &Path, time: std::time::SystemTime) -> Result<()> {
    File::open(path).and_then(|file| file.set_modified(time)).with_context(|| cannot("write", path))
}

/// Copies a file with its modification time, or with `latest` if that is earlier.
pub fn copy_with_time(from: &Path, to: &Path, latest: std::time::SystemTime) -> Result<()> {
    with_parent(to, || fs::copy(from, to)).with_context(|| cannot("copy", from))?;
    set_modified(to, from.metadata()?.modified()?.min(latest))
}

/// Removes a file, a link or a directory.
pub fn remove_any(path: &Path) -> Result<()> {
    let is_dir = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    if is_dir { force_remove_tree(path) } else { remove(path).map(drop) }
}

pub fn symlink(target: &Path, link: &Path) -> Result<()> {
    with_parent(link, || std::os::unix::fs::symlink(target, link)).with_context(|| cannot("create", link))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o111 != 0)
}

/// Removes a tree even where a build tool has made its directories read-only.
pub fn force_remove_tree(dir: &Path) -> Result<()> {
    remove_tree(dir).or_else(|_| {
        let entries = walkdir::WalkDir::new(dir).follow_root_links(false).into_iter().flatten();
        for folder in entries.filter(|entry| entry.file_type().is_dir()) {
            let _ = std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(0o700));
        }
        remove_tree(dir)
    })
}
