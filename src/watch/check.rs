//! One run of a watch's check.

use anyhow::{Context, Result, anyhow, bail};

use super::{Watch, output::CheckOutput, script};
use crate::sys::process::{self, Limit};
use crate::sys::{crash, env};

const MAX_OUTPUT_MIB: u64 = 4;

impl Watch<'_> {
    /// The caller holds the lock of its poll. A failure is recorded as well as returned.
    pub fn check(&mut self, must_quit: &dyn Fn() -> bool) -> Result<()> {
        if self.progress.done {
            return Ok(());
        }
        let reply = self.ask(must_quit);
        if must_quit() {
            return Ok(());
        }
        crash::point("watch-check");
        let stored = reply.and_then(|reply| self.change(|watch| watch.take_in(reply)));
        if let Err(error) = stored {
            let cause = Some(format!("{error:#}"));
            let recorded = self.change(|watch| watch.record(|progress| progress.check_error = cause))?;
            return recorded.map_or(Ok(()), |()| Err(error));
        }
        if self.progress.done { self.end_processes() } else { Ok(()) }
    }

    fn ask(&self, must_quit: &dyn Fn() -> bool) -> Result<CheckOutput> {
        // A tick that was killed has left its check running.
        self.processes_of("check").end()?;
        let mut command =
            script::command(&self.definition.check, &self.project.home, &self.progress.cursor_word());
        command.env(env::MARK, self.mark("check"));
        let give_up = || must_quit() || matches!(self.reread(), Ok(None));
        let (limit, most) =
            (Limit { time: self.definition.timeout, give_up: &give_up }, MAX_OUTPUT_MIB << 20);
        let output = process::capture_up_to(command, b"", limit, most)?;
        self.processes_of("check").end()?;
        match output.status {
            _ if (output.stdout.len() + output.stderr.len()) as u64 > most => {
                bail!("the check printed more than {MAX_OUTPUT_MIB} MiB")
            }
            None => bail!("the check {}", output.error_text()),
            Some(status) if !status.success() => {
                let (how, said) = (process::describe_exit(status), output.error_text());
                let said = if said == how { String::new() } else { format!(": {said}") };
                Err(anyhow!("the check failed with {how}{said}"))
            }
            Some(_) => CheckOutput::parse(&output.stdout).context("the check's output is bad"),
        }
    }

    fn take_in(&mut self, reply: CheckOutput) -> Result<()> {
        self.store(&reply.events)?;
        self.record(|progress| {
            (progress.cursor, progress.done, progress.check_error) = (reply.cursor, reply.done, None);
        })?;
        crash::point("watch-cursor");
        Ok(())
    }
}
