//! Runs a watch's check once, and stores its output.

use anyhow::{Context, Result, bail};

use super::{Watch, output::CheckOutput, script};
use crate::sys::process::{self, Limit};
use crate::sys::{crash, env};

const MAX_OUTPUT_MIB: u64 = 4;

impl Watch<'_> {
    /// Runs the check. The caller holds the poll's lock. A failure is both recorded and returned.
    pub fn check(&mut self, must_quit: &dyn Fn() -> bool) -> Result<()> {
        if self.progress.done {
            return Ok(());
        }
        let output = self.run_check(must_quit);
        if must_quit() {
            return Ok(());
        }
        crash::point("watch-check");
        let stored = output.and_then(|output| self.change(|watch| watch.apply_output(output)));
        if let Err(error) = stored {
            let cause = Some(format!("{error:#}"));
            let recorded = self.change(|watch| watch.record(|progress| progress.check_error = cause))?;
            return if recorded.is_some() { Err(error) } else { Ok(()) };
        }
        if self.progress.done { self.stop_processes() } else { Ok(()) }
    }

    fn run_check(&self, must_quit: &dyn Fn() -> bool) -> Result<CheckOutput> {
        // A killed tick may have left its check running.
        self.processes_of("check").stop()?;
        let mut command = script::command(&self.definition.check, &self.project.home, &self.progress.cursor);
        command.env(env::MARK, self.mark("check"));
        let give_up = || must_quit() || matches!(self.reload(), Ok(None));
        let limit = Limit { time: self.definition.timeout, give_up: &give_up };
        let max_bytes = MAX_OUTPUT_MIB << 20;
        let output = process::capture_up_to(command, b"", limit, max_bytes)?;
        self.processes_of("check").stop()?;
        match output.status {
            _ if (output.stdout.len() + output.stderr.len()) as u64 > max_bytes => {
                bail!("the check printed more than {MAX_OUTPUT_MIB} MiB")
            }
            None => bail!("the check {}", output.error_text()),
            Some(status) if !status.success() => {
                let exit = process::describe_exit(status);
                let stderr = output.error_text();
                let detail = if stderr == exit { String::new() } else { format!(": {stderr}") };
                bail!("the check failed with {exit}{detail}")
            }
            Some(_) => CheckOutput::parse(&output.stdout).context("the check's output is invalid"),
        }
    }

    fn apply_output(&mut self, output: CheckOutput) -> Result<()> {
        self.store(&output.events)?;
        self.record(|progress| {
            progress.cursor = output.cursor;
            progress.done = output.done;
            progress.check_error = None;
        })?;
        crash::point("watch-cursor");
        Ok(())
    }
}
