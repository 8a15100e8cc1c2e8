//! Lists and stats the files of a large directory, with one system call for each file.

use std::{fs::File, io, os::fd::OwnedFd, path::Path, time::SystemTime};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use serde::{Deserialize, Serialize};

/// An instant in Unix nanoseconds.
pub type Nanos = i64;

/// A file's metadata. It changes with the file, unless that changes twice in one tick of the file clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub modified: Nanos,
    /// Unlike `modified`, no program can set this back.
    pub changed: Nanos,
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn new(stat: &Stat) -> Stamp {
        let nanos = |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Stamp {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            modified: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    pub fn of(file: &File) -> Option<Stamp> {
        Some(Stamp::new(&rustix::fs::fstat(file).ok()?))
    }

    /// Returns the stamp of the file or link at `path`. A directory has none.
    pub fn at(path: &Path) -> Option<Stamp> {
        let stat = rustix::fs::lstat(path).ok()?;
        (!FileType::from_raw_mode(stat.st_mode).is_dir()).then(|| Stamp::new(&stat))
    }
}

pub fn now() -> Nanos {
    SystemTime::UNIX_EPOCH.elapsed().ok().and_then(|it| it.as_nanos().try_into().ok()).unwrap_or(0)
}

/// Reads the clock that stamps files in `dir`, which may be a server's. `dir` must be writable.
pub fn file_clock(dir: &Path) -> Option<Nanos> {
    super::files::make_dir(dir).ok()?;
    Stamp::of(&tempfile::tempfile_in(dir).ok()?).map(|stamp| stamp.changed)
}

pub struct Dir(OwnedFd);

impl Dir {
    pub fn open(path: &Path) -> io::Result<Dir> {
        Ok(Dir(rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Visits every name, including dot files, in no order.
    pub fn each_name(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        for entry in rustix::fs::Dir::new(self.0.try_clone()?)? {
            visit(entry?.file_name().to_bytes());
        }
        Ok(())
    }

    /// Returns each file's stamp, following links, or `None` where it cannot be read.
    pub fn stamps(&self, names: &[&str]) -> Vec<Option<Stamp>> {
        let stat = |name: &str| rustix::fs::statat(&self.0, name, AtFlags::empty()).ok();
        names.iter().map(|name| Some(Stamp::new(&stat(name)?))).collect()
    }
}
