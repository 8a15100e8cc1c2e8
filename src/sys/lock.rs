//! Takes file locks. The kernel frees one when its holder dies, which is how crank knows who is alive.
//!
//! Lock files never move and are never deleted: after an unlink, two holders could own one path.
#![expect(clippy::disallowed_methods, reason = "the only module that takes locks")]

use std::{fs::File, io, path::Path};

use anyhow::{Context, Result};

use super::files;

#[derive(Debug)]
#[must_use]
pub struct Lock(File);

fn open(path: &Path) -> Result<File> {
    // Reading is enough for flock, and works in a read-only directory.
    let open = || File::open(path).or_else(|_| File::options().append(true).create(true).open(path));
    files::with_parent(path, open).with_context(|| files::cannot("open the lock", path))
}

impl Lock {
    /// Waits for the lock.
    pub fn take(path: &Path) -> Result<Lock> {
        let file = open(path)?;
        loop {
            match fs2::FileExt::lock_exclusive(&file) {
                Ok(()) => return Ok(Lock(file)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error).with_context(|| files::cannot("lock", path)),
            }
        }
    }

    /// Takes the lock if it is free. A probe makes a real contender fail, so both try under an outer lock.
    pub fn try_take(path: &Path) -> Result<Option<Lock>> {
        let file = open(path)?;
        match fs2::FileExt::try_lock_exclusive(&file) {
            Ok(()) => Ok(Some(Lock(file))),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error).with_context(|| files::cannot("lock", path)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the lock.
        let _ = fs2::FileExt::unlock(&self.0);
    }
}
