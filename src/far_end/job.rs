//! One command on the runner, with its output going home and its keys coming from there.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{process::ExitStatus, thread};

use anyhow::Result;

use super::attempt::{Forwarder, PreparedAgent};
use super::lease::{self, Lease};
use super::slot::Slot;
use crate::link::channel::Sender;
use crate::link::protocol::{FromRunner, Open, Purpose, Start};
use crate::runner::{command::CommandSpec, sandbox, sidecar};
use crate::store::inbox::Receipt;
use crate::sys::process::{IoMode, LocalProcesses, Processes, tree::Tree};
use crate::sys::{clock, env, files, terminal::Size, text::Fingerprint, waker::Waker};

/// An engine that ends a pod or a job signals all its processes, in any order.
const SIGNAL_LAG: Duration = Duration::from_millis(500);
/// How long the rest of its output may take. A service keeps its end open for good.
const OUTPUT_LAG: Duration = Duration::from_millis(100);
const BUSY_INTERVAL: Duration = Duration::from_secs(5);

enum Kind {
    Setup(Fingerprint),
    Services,
    Check,
    Attempt(Box<Forwarder>),
}

pub struct Job {
    kind: Kind,
    processes: LocalProcesses,
    lease: Arc<Lease>,
    keys: mpsc::Sender<Vec<u8>>,
    is_output_wanted: Arc<AtomicBool>,
    output_ended: mpsc::Receiver<()>,
    last_busy: Instant,
}

/// What a job is started in.
pub struct Surroundings<'s> {
    pub open: &'s Open,
    pub slot: &'s mut Slot,
    pub sender: &'s Sender<FromRunner>,
    pub lease: &'s Arc<Lease>,
    pub waker: &'s mut Waker,
}

/// The processes that `services` has left running. Its guard stops them when this is dropped.
pub struct Services {
    pub tree: Tree,
    _guard: std::io::PipeWriter,
}

fn services_mark(lease: &Lease) -> String {
    format!("{}/services", lease.mark)
}

impl Services {
    pub fn guard(lease: &Lease) -> Result<Services> {
        let mark = services_mark(lease);
        Ok(Services {
            _guard: lease::start_guard(&mark)?,
            tree: Tree { mark: Some(mark), ..Tree::default() },
        })
    }
}

impl Job {
    pub fn start(around: Surroundings, start: Start, agent: Option<PreparedAgent>) -> Result<Job> {
        let Surroundings { open, slot, sender, lease, waker } = around;
        let shell = |script: &str| CommandSpec::shell(script, IoMode::Piped);
        let confined = |script: &str, purpose, slot: &Slot| {
            let paths = sandbox::Paths { read: vec![sidecar::dir(&slot.dir)], ..sandbox::Paths::default() };
            sandbox::wrap(shell(script), &open.sandbox, purpose, &slot.dir, &paths)
        };
        let (kind, spec) = match start.purpose {
            Purpose::Setup { script, inputs } => {
                slot.record.set_up = None;
                slot.save()?;
                (Kind::Setup(inputs), confined(&script, sandbox::Purpose::Setup, slot)?)
            }
            Purpose::Services { script } => (Kind::Services, shell(&script)),
            Purpose::Check { script } => {
                let remark = slot.record.unseen.hide(&slot.dir, &slot.aside_dir())?;
                sender.relay(remark.unwrap_or_default().as_bytes(), || true);
                (Kind::Check, confined(&script, sandbox::Purpose::Check, slot)?)
            }
            Purpose::Attempt(attempt) => {
                let (forwarder, spec) = Forwarder::begin(slot, *attempt, agent, waker)?;
                (Kind::Attempt(Box::new(forwarder)), spec)
            }
        };
        let mut variables = start.variables;
        variables.set("PATH", env::path_with_binaries());
        variables.set("PWD", &slot.dir);
        let task_file = slot.private_dir().join("task.md");
        files::write(&task_file, start.task_file)?;
        variables.set(env::TASK_FILE, task_file);
        let mark = if matches!(kind, Kind::Services) { services_mark(lease) } else { lease.mark.clone() };
        let (processes, stream) =
            LocalProcesses::start(spec.command(&slot.dir, &variables), start.size, &mark)?;

        let (keys, typed) = mpsc::channel::<Vec<u8>>();
        let mut input = stream.try_clone()?;
        thread::Builder::new().spawn(move || typed.iter().try_for_each(|keys| input.write_all(&keys)))?;
        let is_output_wanted = Arc::new(AtomicBool::new(true));
        let (ended, output_ended) = mpsc::channel();
        let (sender, is_wanted) = (sender.clone(), is_output_wanted.clone());
        thread::Builder::new().spawn(move || {
            sender.relay(stream, || is_wanted.load(Ordering::SeqCst));
            ended.send(())
        })?;
        Ok(Job {
            kind,
            processes,
            lease: lease.clone(),
            keys,
            is_output_wanted,
            output_ended,
            last_busy: Instant::now(),
        })
    }

    pub fn type_keys(&self, keys: Vec<u8>) {
        let _ = self.keys.send(keys);
    }

    pub fn resize(&mut self, size: Size) {
        self.processes.resize(size);
    }

    pub fn pass_receipt(&self, receipt: Receipt) -> Result<()> {
        if let Kind::Attempt(forwarder) = &self.kind { forwarder.pass_receipt(receipt) } else { Ok(()) }
    }

    /// If a signal has ended it, this first gives the same signal time to come here.
    pub fn has_exited(&mut self, waker: &Waker) -> bool {
        let is_signalled = |status: ExitStatus| status.code().is_none_or(|code| code > 128);
        let status = self.processes.poll();
        if status.is_some_and(is_signalled) {
            clock::poll_until(SIGNAL_LAG, || waker.should_quit().then_some(()));
        }
        status.is_some()
    }

    pub fn forward(&mut self, slot: &mut Slot, sender: &Sender<FromRunner>) -> Result<()> {
        let Kind::Attempt(forwarder) = &mut self.kind else { return Ok(()) };
        forwarder.forward(slot, sender)?;
        if forwarder.last_snapshot.elapsed() >= self.lease.interval() {
            // The agent may be changing files under git's hands, and the next one is soon enough.
            let _ = forwarder.send_snapshot(slot, sender);
        }
        if self.last_busy.elapsed() >= self.lease.interval().min(BUSY_INTERVAL) {
            self.last_busy = Instant::now();
            sender.send(&FromRunner::Busy(self.processes.cpu_time()));
        }
        Ok(())
    }

    pub fn stop(&mut self) -> Result<()> {
        self.processes.stop()
    }

    /// Ends the job and sends all that is left of it. Returns the message that says so.
    pub fn finish(&mut self, slot: &mut Slot, sender: &Sender<FromRunner>) -> Result<FromRunner> {
        let status = self.processes.poll();
        let has_passed = status.is_some_and(|status| status.success());
        let mut left_running = Vec::new();
        let mut output_lag = OUTPUT_LAG;
        if !(matches!(self.kind, Kind::Services) && has_passed) {
            left_running = self.processes.left_running()?;
            self.stop()?;
            output_lag = self.lease.remaining();
        }
        let _ = self.output_ended.recv_timeout(output_lag);
        self.is_output_wanted.store(false, Ordering::SeqCst);
        match &mut self.kind {
            Kind::Setup(inputs) => {
                slot.record.set_up = has_passed.then(|| inputs.clone());
                slot.hide_byproducts(false)?;
            }
            Kind::Services => slot.hide_byproducts(true)?,
            Kind::Check => {}
            Kind::Attempt(forwarder) => {
                forwarder.finish(slot, sender, has_passed)?;
                slot.finish_attempt()?;
                slot.send_snapshot(sender, &env::Changes::default())?;
            }
        }
        Ok(FromRunner::Ended { status: status.map(ExitStatus::into_raw), left_running })
    }
}
