//! Runs a watch's long-lived stream command in a single process, its holder, until the watch ends.

use std::time::Duration;

use anyhow::Result;

use super::{Event, Progress, Watch, script};
use crate::sys::process::{self, LineStream, ProcessId};
use crate::sys::{env, lock::Lock, text, waker::Waker};

/// How often the holder checks that it is still needed, in case a file event is lost.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const MAX_QUOTE_COLUMNS: usize = 120;

impl Watch<'_> {
    /// Starts the holder of the stream, unless it is already running.
    pub fn start_stream(&self) -> Result<()> {
        if self.definition.stream.is_none() || self.progress.done || self.progress.is_streaming() {
            return Ok(());
        }
        let mut command = process::command(env::binary("crank"));
        command.current_dir(&self.project.home).args(["watch", "hold", &self.name]);
        process::detach(command)
    }

    /// Stores the events among the lines. The last line decides whether the stream has an error.
    fn store_lines(&mut self, lines: &[Vec<u8>]) -> Result<()> {
        let mut events = Vec::new();
        let mut last_error = None;
        for line in lines.iter().filter(|line| !line.trim_ascii().is_empty()) {
            last_error = None;
            let parsed = serde_json::from_slice::<Event>(line).map_err(anyhow::Error::from);
            match parsed.and_then(|event| event.require_small().map(|()| event)) {
                Ok(event) => events.push(event),
                Err(error) => {
                    let line = text::truncate(String::from_utf8_lossy(line).trim(), MAX_QUOTE_COLUMNS);
                    last_error =
                        Some(format!("the stream printed a line that is not an event ({error}): {line}"));
                }
            }
        }
        if events.is_empty() && last_error.is_none() {
            return Ok(());
        }
        let store = |watch: &mut Self| {
            watch.store(&events)?;
            watch.record(|progress| progress.stream_error = last_error)
        };
        self.change(store).map(drop)
    }
}

/// Becomes the holder, unless there already is one. Calls `deliver` after each batch of lines.
pub fn hold(mut watch: Watch, deliver: impl Fn(&mut Watch)) -> Result<()> {
    let mut waker = Waker::with_signals()?;
    let Some(script) = watch.definition.stream.clone() else { return Ok(()) };
    let lock_path = watch.project.store.dir().join("locks/streams").join(&watch.name);
    let Some(_lock) = Lock::try_take(&lock_path)? else { return Ok(()) };
    let holder = Some(ProcessId::current()?);
    let register = |progress: &mut Progress| {
        progress.holder = holder;
        progress.stream_error = None;
    };
    if watch.change(|watch| watch.record(register))?.is_none() || watch.progress.done {
        return Ok(());
    }
    let Err(error) = follow(&mut watch, &script, &mut waker, deliver) else { return Ok(()) };
    let cause = Some(format!("the stream {error:#}"));
    watch.change(|watch| watch.record(|progress| progress.stream_error = cause)).map(drop)
}

fn follow(watch: &mut Watch, script: &str, waker: &mut Waker, deliver: impl Fn(&mut Watch)) -> Result<()> {
    // A killed holder may have left its command running.
    watch.processes_of("stream").stop()?;
    let command = script::command(script, &watch.project.home, &watch.progress.cursor);
    let mut stream = LineStream::start(command, &watch.mark("stream"), waker.handle())?;
    waker.watch(&watch.dir);
    while !waker.should_quit() && watch.reload()?.is_some_and(|now| !now.progress.done) {
        let ended = stream.poll();
        let lines = if ended.is_some() { stream.finish()? } else { stream.lines() };
        if !lines.is_empty() {
            watch.store_lines(&lines)?;
            deliver(watch);
        }
        match ended {
            Some(status) if status.success() => break,
            Some(status) => {
                let exit = process::describe_exit(status);
                let stderr = stream.stderr_tail();
                anyhow::bail!("failed with {exit}{}{stderr}", if stderr.is_empty() { "" } else { ": " })
            }
            None if lines.is_empty() => drop(waker.wait(POLL_INTERVAL)),
            None => {}
        }
    }
    Ok(())
}
