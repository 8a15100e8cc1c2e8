//! Passes bytes to one other process through a named pipe, so that they never reach a disk.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{ffi::CString, sync::mpsc, time::Duration};

use anyhow::{Context, Result};

use crate::sys::{clock, files};

/// How long either side waits for the other.
const PEER_TIMEOUT: Duration = Duration::from_secs(60);

/// A named pipe, which is removed on drop.
pub struct Fifo(PathBuf);

impl Fifo {
    pub fn at(path: PathBuf) -> Result<Fifo> {
        let name = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the name is a valid C string.
        let make = || match unsafe { libc::mkfifo(name.as_ptr(), 0o600) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        files::with_parent(&path, make).with_context(|| files::cannot("create", &path))?;
        Ok(Fifo(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn send(self, bytes: &[u8]) -> Result<()> {
        // This way of opening fails until the reader is there.
        let open = || OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(&self.0).ok();
        let mut pipe =
            clock::poll_until(PEER_TIMEOUT, open).context("the program in the new window did not start")?;
        rustix::io::ioctl_fionbio(&pipe, false)?;
        pipe.write_all(bytes).context("the program in the new window exited immediately")
    }
}

impl Drop for Fifo {
    fn drop(&mut self) {
        let _ = files::remove(&self.0);
    }
}

pub fn receive(path: &Path) -> Result<Vec<u8>> {
    let (sender, received) = mpsc::channel();
    let pipe = path.to_owned();
    // Opening blocks for ever if the sender has died.
    std::thread::Builder::new().spawn(move || sender.send(fs::read(pipe)))?;
    let nothing = || format!("nothing was received through {}", path.display());
    received.recv_timeout(PEER_TIMEOUT).with_context(nothing)?.with_context(nothing)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileTypeExt;

    use super::*;

    #[test]
    fn more_than_a_pipe_holds_arrives_whole_and_leaves_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("new/pipe");
        let secret = vec![7; 1 << 20];
        let fifo = Fifo::at(path.clone()).unwrap();
        assert!(path.metadata().unwrap().file_type().is_fifo());
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| receive(&path).unwrap());
            fifo.send(&secret).unwrap();
            assert!(reader.join().unwrap() == secret);
        });
        assert!(!path.exists());
    }
}
