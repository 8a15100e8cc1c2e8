//! A worker's registration, tmux window and tick timer.

use std::{cell::Cell, path::PathBuf, time::Duration};

use anyhow::Result;

use super::Options;
use crate::config::Config;
use crate::dispatch::{StartupStatus, panes::PaneRegistration};
use crate::project::Project;
use crate::run::Run;
use crate::runner::Host;
use crate::store::workers::{Registration, Stop, Worker};
use crate::sys::{terminal, tmux::Pane, waker::Waker};
use crate::tick::Ticker;
use crate::words::Supervision;

/// No file event tells of a repository that has moved.
const LONGEST_SLEEP: Duration = Duration::from_secs(3);

pub struct WorkerHost<'p> {
    project: &'p Project,
    pub me: Worker,
    registration: Option<Registration>,
    window: Option<Window>,
    _pane_registration: Option<PaneRegistration>,
    pending_reply: Cell<Option<PathBuf>>,
    ticker: Ticker,
}

/// A window that the worker may rename.
struct Window {
    pane: Pane,
    name: Cell<String>,
    /// The window is the user's, and had automatic renaming on before the worker started.
    borrowed: bool,
}

impl Window {
    /// Claims the pane's window, unless the user has named it or it has other panes.
    fn claim(pane: &Pane, opened_by_crank: bool) -> Option<Window> {
        let is_free = || pane.format("#{window_panes}#{?automatic-rename,y,n}").is_ok_and(|it| it == "1y");
        let may_rename = opened_by_crank || (terminal::has_keyboard() && is_free());
        may_rename.then(|| Window { pane: pane.clone(), name: Cell::default(), borrowed: !opened_by_crank })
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
    pub fn open(project: &'p Project, options: &Options) -> Result<WorkerHost<'p>> {
        let pane = Pane::current();
        let window = pane.as_ref().and_then(|pane| Window::claim(pane, options.reply.is_some()));
        let _pane_registration = pane.as_ref().and_then(|pane| PaneRegistration::register(pane, project));
        let registration = project.store.register_worker(
            options.mode,
            options.task.clone(),
            options.runner.clone(),
            pane,
        )?;
        Ok(WorkerHost {
            project,
            me: registration.worker.clone(),
            registration: Some(registration),
            window,
            _pane_registration,
            pending_reply: Cell::new(options.reply.clone()),
            ticker: Ticker::default(),
        })
    }

    /// Stops this process from counting as a worker.
    pub fn unregister(&mut self) {
        self.registration = None;
    }

    pub fn stop(&self) -> Option<Stop> {
        self.project.store.stop_for(&self.me)
    }

    /// Replies to the command that opened this window. Returns whether that was still pending.
    pub fn reply(&self, reply: &StartupStatus) -> bool {
        self.pending_reply.take().is_some_and(|file| reply.send(&file).is_ok())
    }

    pub fn label(&self, name: &str, title: &str) {
        let Some(window) = &self.window else { return };
        if window.name.replace(name.to_owned()) != name {
            let _ = window.pane.label(name, title);
        }
    }

    /// Starts a tick if one is due, and returns how long to wait before calling this again.
    pub fn spawn_tick_if_due(&self, config: &Config) -> Duration {
        self.ticker.spawn_if_due(self.project, config).min(LONGEST_SLEEP)
    }
}

impl Host for WorkerHost<'_> {
    fn must_quit(&self) -> bool {
        self.stop() == Some(Stop::Now) || self.project.require_present().is_err()
    }

    fn has_other_work(&self) -> bool {
        self.me.claims_tasks()
    }

    /// Marks the worker as stopping at once, so that `crank tmux` does not count it while its agent exits.
    fn signalled(&self, waker: &Waker) {
        // After a Ctrl-C, a supervised worker goes back to its picker.
        let is_exiting = waker.is_terminated() || self.me.mode == Supervision::Unsupervised;
        if is_exiting && self.stop().is_none() {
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
        self.ticker.poll(self.project, config);
    }
}
