//! Sleeps until a file event, a signal or a wake-up from another thread.
//!
//! A wake-up is only a hint. The caller must read the files and locks again to learn what is true.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, LazyLock};
use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Result};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGWINCH};

use super::{clock, files, lock::Lock};

/// How often to poll when file events are unavailable, as when the system's limit on watches is reached.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Which signals have asked the process to quit.
#[derive(Default)]
struct QuitFlags {
    interrupted: Arc<AtomicBool>,
    terminated: Arc<AtomicBool>,
}

/// A signal is meant for the whole process, so a waker that is made after it must know of it too.
static QUIT_FLAGS: LazyLock<QuitFlags> = LazyLock::new(QuitFlags::default);

/// Wakes a [`Waker`] from another thread.
#[derive(Clone)]
pub struct WakeHandle(SyncSender<()>);

impl WakeHandle {
    pub fn wake(&self) {
        let _ = self.0.try_send(());
    }
}

pub struct Waker {
    handle: WakeHandle,
    wake_ups: Receiver<()>,
    watcher: Option<RecommendedWatcher>,
    watched: HashSet<PathBuf>,
    must_poll: bool,
    /// Only [`Waker::with_signals`] sets this. Work under any other waker is never interrupted.
    quit: Option<&'static QuitFlags>,
}

impl Default for Waker {
    fn default() -> Waker {
        let (sender, wake_ups) = mpsc::sync_channel(1);
        let handle = WakeHandle(sender);
        Waker { handle, wake_ups, watcher: None, watched: HashSet::new(), must_poll: false, quit: None }
    }
}

impl Waker {
    /// Also wakes for a child's exit and a resize, and turns INT, TERM and HUP into [`Waker::should_quit`].
    pub fn with_signals() -> Result<Waker> {
        let waker = Waker { quit: Some(&QUIT_FLAGS), ..Waker::default() };
        let mut signals = signal_hook::iterator::Signals::new([SIGCHLD, SIGWINCH, SIGINT, SIGTERM, SIGHUP])
            .context("cannot handle signals")?;
        // Set in the handler itself, so that a child killed by the same signal is never seen first.
        signal_hook::flag::register(SIGINT, QUIT_FLAGS.interrupted.clone())?;
        signal_hook::flag::register(SIGTERM, QUIT_FLAGS.terminated.clone())?;
        signal_hook::flag::register(SIGHUP, QUIT_FLAGS.terminated.clone())?;
        let handle = waker.handle();
        std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| handle.wake()))?;
        Ok(waker)
    }

    pub fn handle(&self) -> WakeHandle {
        self.handle.clone()
    }

    pub fn should_quit(&self) -> bool {
        self.quit.is_some_and(|quit| quit.interrupted.load(Ordering::SeqCst)) || self.is_terminated()
    }

    /// Whether a signal has told the process to quit, under any waker.
    pub fn was_signalled() -> bool {
        Waker { quit: Some(&QUIT_FLAGS), ..Waker::default() }.should_quit()
    }

    /// Returns whether TERM or HUP has arrived. Unlike a Ctrl-C, those are never forgotten.
    pub fn is_terminated(&self) -> bool {
        self.quit.is_some_and(|quit| quit.terminated.load(Ordering::SeqCst))
    }

    /// Forgets a Ctrl-C that was meant for a child in the foreground.
    pub fn forget_interrupt(&self) {
        QUIT_FLAGS.interrupted.store(false, Ordering::SeqCst);
    }

    /// Watches a directory's own entries. Call it before every read, since it may be new or replaced.
    pub fn watch(&mut self, dir: &Path) {
        if self.watcher.is_none() {
            self.watcher = self.new_watcher();
        }
        match self.watcher.as_mut().map(|watcher| watcher.watch(dir, RecursiveMode::NonRecursive)) {
            Some(Ok(())) => drop(self.watched.insert(dir.to_owned())),
            _ => self.must_poll = true,
        }
    }

    fn new_watcher(&self) -> Option<RecommendedWatcher> {
        let handle = self.handle();
        let on_event = move |event: notify::Result<notify::Event>| {
            let is_temp = |path: &PathBuf| path.to_string_lossy().ends_with(files::TEMP_SUFFIX);
            if !event.is_ok_and(|event| !event.paths.is_empty() && event.paths.iter().all(is_temp)) {
                handle.wake();
            }
        };
        // Without the mask, every reader of a directory would wake every watcher of it.
        let config = notify::Config::default().with_event_kinds(notify::EventKindMask::CORE);
        RecommendedWatcher::new(on_event, config).ok()
    }

    /// Stops watching everything, before turning to other work.
    pub fn unwatch_all(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            for dir in self.watched.drain() {
                let _ = watcher.unwatch(&dir);
            }
        }
        self.must_poll = false;
    }

    /// Gives the watcher back to the system, which allows each user only so many.
    pub fn stop_watching(&mut self) {
        self.unwatch_all();
        self.watcher = None;
    }

    /// Sleeps for at most `limit`, and returns `false` if it is certain that nothing happened.
    pub fn wait(&mut self, limit: Duration) -> bool {
        let limit = limit.min(if self.must_poll { POLL_INTERVAL } else { clock::FOREVER });
        self.wake_ups.recv_timeout(limit).is_ok() || self.must_poll
    }

    /// Waits for a lock, and returns `None` if `give_up` is true on some wake-up.
    pub fn take_lock(&mut self, path: &Path, give_up: impl Fn(&Waker) -> bool) -> Result<Option<Lock>> {
        if let Some(lock) = Lock::try_take(path)? {
            return Ok(Some(lock));
        }
        let (sender, taken) = mpsc::channel();
        let path = path.to_owned();
        let handle = self.handle();
        // If nobody waits any more, the failed send drops the lock.
        std::thread::Builder::new().spawn(move || {
            let _ = sender.send(Lock::take(&path));
            handle.wake();
        })?;
        while !give_up(self) {
            if let Ok(lock) = taken.try_recv() {
                return lock.map(Some);
            }
            self.wait(clock::FOREVER);
        }
        Ok(None)
    }
}
