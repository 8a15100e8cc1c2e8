//! The lease under which jobs run here. It runs from when a tick was sent, so no clocks are compared.

use std::io::{self, PipeWriter};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::link::{channel::Sender, protocol::FromRunner};
use crate::sys::process::{self, tree::Tree};
use crate::sys::waker::{WakeHandle, Waker};
use crate::sys::{env, text};

const TICKS_PER_LEASE: u32 = 6;
/// The longest time between two ticks, and between two snapshots.
const LONGEST_INTERVAL: Duration = Duration::from_secs(10);

pub struct Lease {
    began: Instant,
    /// The mark of this connection's jobs.
    pub mark: String,
    state: Mutex<State>,
}

struct State {
    length: Duration,
    /// When the last tick was sent that home has echoed.
    renewed: Duration,
    /// Closing it ends the jobs.
    guard: Option<PipeWriter>,
}

impl State {
    /// Jobs stop a quarter early, since the last snapshot is older than the last tick. So less than a lease of work is lost.
    fn end(&self) -> Duration {
        self.renewed + self.length * 3 / 4
    }
}

/// Starts a process that stops all with this mark once the pipe closes, as it does if this one is killed.
pub fn start_guard(mark: &str) -> Result<PipeWriter> {
    let mut command = process::command(env::binary("crank"));
    command.args(["runner", "--guard", mark]).current_dir("/");
    Ok(process::spawn_piped(command)?.stdin)
}

/// Is that process.
pub fn guard(mark: String) -> Result<()> {
    // An engine may send its SIGTERM to every process at once.
    let _signals = Waker::with_signals()?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Tree { mark: Some(mark), ..Tree::default() }.stop()
}

impl Lease {
    /// How long home gets to say how long the lease is.
    pub const FIRST: Duration = Duration::from_mins(1);

    pub fn begin() -> Result<Arc<Lease>> {
        let mark = format!("runner/{}", text::random_name(12));
        let state = State { length: Lease::FIRST, renewed: Duration::ZERO, guard: Some(start_guard(&mark)?) };
        Ok(Arc::new(Lease { began: Instant::now(), mark, state: Mutex::new(state) }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn remaining(&self) -> Duration {
        self.state().end().saturating_sub(self.began.elapsed())
    }

    pub fn interval(&self) -> Duration {
        (self.state().length / TICKS_PER_LEASE).min(LONGEST_INTERVAL)
    }

    /// A lease that has run out is never renewed, since home may have counted on that.
    pub fn renew(&self, tick: u64) {
        let mut state = self.state();
        if self.began.elapsed() < state.end() {
            state.renewed = state.renewed.max(Duration::from_millis(tick));
        }
    }

    /// Sends ticks, and ends the jobs once the lease runs out, whatever the rest of this process is waiting for.
    pub fn keep(
        self: &Arc<Lease>,
        length: Duration,
        sender: Sender<FromRunner>,
        waker: WakeHandle,
    ) -> Result<()> {
        self.state().length = length;
        let lease = self.clone();
        std::thread::Builder::new().spawn(move || {
            let mut timer = Waker::default();
            while !lease.remaining().is_zero() {
                sender.tick((lease.began.elapsed().as_millis() as u64).max(1));
                timer.wait(lease.interval().min(lease.remaining()));
            }
            lease.state().guard = None;
            waker.wake();
        })?;
        Ok(())
    }
}
