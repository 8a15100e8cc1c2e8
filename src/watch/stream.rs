//! A watch's long-lived command, and the one process that holds it for as long as the watch wants it.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;

use super::{Event, Watch, script};
use crate::sys::process::{self, LineStream, ProcessId};
use crate::sys::{env, lock::Lock, text, waker::Waker};

/// How often the holder looks whether it is still wanted, should a file event get lost.
const PULSE: Duration = Duration::from_secs(2);
const SHOWN_COLUMNS: usize = 120;

impl Watch<'_> {
    /// Starts the holder of its stream, unless that runs already.
    pub fn start_stream(&self) -> Result<()> {
        if self.definition.stream.is_none() || self.progress.done || self.progress.is_streaming() {
            return Ok(());
        }
        let mut command = process::command(env::binary("crank"));
        command.current_dir(&self.project.home).args(["watch", "hold", &self.name]);
        process::detach(command)
    }

    fn holder_lock(&self) -> PathBuf {
        self.project.store.dir().join("locks/streams").join(&self.name)
    }

    fn set_stream_error(&mut self, error: Option<String>) -> Result<()> {
        self.change(|watch| watch.record(|progress| progress.stream_error = error)).map(drop)
    }

    /// Stores the events among the lines. The last line decides whether the stream counts as faulty.
    fn take_lines(&mut self, lines: &[Vec<u8>]) -> Result<()> {
        let (mut events, mut fault) = (Vec::new(), None);
        for line in lines.iter().filter(|line| !line.trim_ascii().is_empty()) {
            fault =
                serde_json::from_slice::<Event>(line).map(|event| events.push(event)).err().map(|error| {
                    let line = text::truncate(
                        &text::sanitize_line(String::from_utf8_lossy(line).trim()),
                        SHOWN_COLUMNS,
                    );
                    format!("the stream printed a line that is no event ({error}): {line}")
                });
        }
        if events.is_empty() && fault.is_none() {
            return Ok(());
        }
        let take = |watch: &mut Self| {
            watch.store(&events)?;
            watch.record(|progress| progress.stream_error = fault)
        };
        self.change(take).map(drop)
    }
}

/// Becomes the holder, unless there is one. `deliver` is called whenever lines have come.
pub fn hold(mut watch: Watch, deliver: impl Fn(&mut Watch)) -> Result<()> {
    let mut waker = Waker::with_signals()?;
    let Some(script) = watch.definition.stream.clone() else { return Ok(()) };
    let Some(_lock) = Lock::try_take(&watch.holder_lock())? else { return Ok(()) };
    let me = Some(ProcessId::current()?);
    let sign_on =
        |watch: &mut Watch| watch.record(|progress| (progress.holder, progress.stream_error) = (me, None));
    if watch.change(sign_on)?.is_none() || watch.progress.done {
        return Ok(());
    }
    follow(&mut watch, &script, &mut waker, deliver)
        .or_else(|error| watch.set_stream_error(Some(format!("the stream {error:#}"))))
}

fn follow(watch: &mut Watch, script: &str, waker: &mut Waker, deliver: impl Fn(&mut Watch)) -> Result<()> {
    // A holder that was killed has left its command running.
    watch.processes_of("stream").end()?;
    let command = script::command(script, &watch.project.home, &watch.progress.cursor_word());
    let mut feed = LineStream::start(command, &watch.mark("stream"), waker.handle())?;
    waker.watch(&watch.dir);
    while !waker.told_to_quit() && watch.reread()?.is_some_and(|now| !now.progress.done) {
        let ended = feed.poll();
        let lines = if ended.is_some() { feed.finish()? } else { feed.lines() };
        if !lines.is_empty() {
            watch.take_lines(&lines)?;
            deliver(watch);
        }
        match ended {
            Some(status) if status.success() => break,
            Some(status) => {
                let (how, said) = (process::describe_exit(status), feed.last_complaint());
                anyhow::bail!("failed with {how}{}{said}", if said.is_empty() { "" } else { ": " })
            }
            None if lines.is_empty() => drop(waker.wait(PULSE)),
            None => {}
        }
    }
    Ok(())
}
