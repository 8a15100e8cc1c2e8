//! A command that goes on to its end even if the process that started it, or its terminal, goes away.

use std::fs::File;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

use super::{cannot_start, capture::contents, in_new_session, platform};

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
        Ok(DetachedCommand { child: command.spawn().with_context(|| cannot_start(&command))?, output })
    }

    /// Once it has ended: how, and all that it printed on both streams.
    pub fn poll(&mut self) -> Result<Option<(ExitStatus, Vec<u8>)>> {
        let Some(status) = self.child.try_wait()? else { return Ok(None) };
        Ok(Some((status, contents(self.output.try_clone()?)?)))
    }
}
