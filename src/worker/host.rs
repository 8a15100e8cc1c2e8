//! A worker's place in the world: its registration, its window, and the ticks that it starts.

use std::{cell::RefCell, path::PathBuf, time::Duration};

use anyhow::Result;

use crate::config::Config;
use crate::dispatch::{StartupStatus, panes::PaneRegistration};
use crate::project::Project;
use crate::run::Run;
use crate::runner::Host;
use crate::store::workers::{Registration, Stop, Worker};
use crate::sys::{clock::Time, process::terminal, tmux::Pane, waker::Waker};
use crate::tick::Ticker;
use crate::words::Supervision;

/// How often a busy worker looks whether a tick is due.
const TICK_INTERVAL: Duration = Duration::from_secs(1);

pub struct WorkerHost<'p> {
    project: &'p Project,
    pub me: Worker,
    registration: Option<Registration>,
    window: Option<Window>,
    _nameplate: Option<PaneRegistration>,
    pending_reply: RefCell<Option<PathBuf>>,
    ticker: Ticker,
    last_poke: RefCell<Time>,
}

/// A window that the worker may name.
struct Window {
    pane: Pane,
    name: RefCell<String>,
    /// It is the user's, and named itself before the worker came.
    borrowed: bool,
}

impl Window {
    /// A window that the user has named, or shares with other panes, is left alone.
    fn claim(pane: &Pane, opened_by_crank: bool) -> Option<Window> {
        let is_free =
            || pane.format("#{window_panes}#{?automatic-rename,y,n}").is_ok_and(|facts| facts == "1y");
        (opened_by_crank || (terminal::has_keyboard() && is_free())).then(|| Window {
            pane: pane.clone(),
            name: RefCell::default(),
            borrowed: !opened_by_crank,
        })
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if self.borrowed {
            let _ =
                self.pane.tmux().run(&["set-option", "-w", "-u", "-t", &self.pane.id, "automatic-rename"]);
        }
    }
}

impl<'p> WorkerHost<'p> {
    pub fn open(
        project: &'p Project,
        mode: Supervision,
        task: Option<String>,
        reply: Option<PathBuf>,
    ) -> Result<WorkerHost<'p>> {
        let pane = Pane::current();
        let window = pane.as_ref().and_then(|pane| Window::claim(pane, reply.is_some()));
        let _nameplate = pane.as_ref().and_then(|pane| PaneRegistration::register(pane, project));
        let registration = project.store.register_worker(mode, task, pane)?;
        Ok(WorkerHost {
            project,
            me: registration.worker.clone(),
            registration: Some(registration),
            window,
            _nameplate,
            pending_reply: RefCell::new(reply),
            ticker: Ticker::default(),
            last_poke: RefCell::new(Time::now()),
        })
    }

    /// From now on this process no longer counts as a worker.
    pub fn unregister(&mut self) {
        self.registration = None;
    }

    pub fn stop(&self) -> Option<Stop> {
        self.project.store.stop_for(&self.me)
    }

    /// Whether anyone was still waiting for a reply.
    pub fn reply(&self, reply: &StartupStatus) -> bool {
        self.pending_reply.take().is_some_and(|file| reply.send(&file).is_ok())
    }

    pub fn label(&self, name: &str, title: &str) {
        if let Some(window) =
            self.window.as_ref().filter(|window| window.name.replace(name.to_owned()) != name)
        {
            let _ = window.pane.label(name, title);
        }
    }

    /// Starts a tick if one is due, and gives the time after which to look again.
    pub fn spawn_tick_if_due(&self, config: &Config) -> Duration {
        self.last_poke.replace(Time::now());
        self.ticker.spawn_if_due(self.project, config)
    }
}

impl Host for WorkerHost<'_> {
    fn must_quit(&self) -> bool {
        self.stop() == Some(Stop::Now)
    }

    /// Ending its agent takes a while, during which `crank tmux` must not count on this worker.
    fn signalled(&self, waker: &Waker) {
        // After a Ctrl-C, a supervised worker goes back to its picker.
        let is_leaving = waker.is_terminated() || self.me.mode == Supervision::Unsupervised;
        if is_leaving && self.stop().is_none() {
            let _ = self.project.store.request_stop(&self.me, Stop::AfterTask);
        }
    }

    fn show(&self, run: &Run) {
        self.label(&run.window_name(), &run.title);
        if run.child.is_some() {
            self.reply(&StartupStatus::Running);
        }
    }

    fn on_idle(&self, config: &Config) {
        if self.last_poke.borrow().age() >= TICK_INTERVAL {
            self.spawn_tick_if_due(config);
        }
    }
}
