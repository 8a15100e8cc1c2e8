//! Runs a command that finishes even if the process that started it, or its terminal, goes away.

use std::fs::File;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::Result;

use super::{Child, capture::contents, in_new_session, platform};

pub struct DetachedCommand {
    child: Child,

    /// A file, not a pipe: writing to it cannot fail when the reader has gone.
    output: File,
}

impl DetachedCommand {
    pub fn start(mut command: Command) -> Result<DetachedCommand> {
        let output = platform::scratch_file()?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        in_new_session(&mut command);
        Ok(DetachedCommand { child: Child::spawn(&mut command)?, output })
    }

    /// Returns its status and all that it printed on both streams, once it has exited.
    pub fn poll(&mut self) -> Result<Option<(ExitStatus, Vec<u8>)>> {
        let Some(status) = self.child.inner.try_wait()? else { return Ok(None) };
        self.child.log.exit(status);
        Ok(Some((status, contents(self.output.try_clone()?)?)))
    }
}
