//! `crank runner`: crank at the far end of a link. It runs one run's commands, for as long as its lease lasts.

mod attempt;
mod byproducts;
mod job;
pub mod lease;
mod repository;
mod slot;
mod snapshot;
mod unseen;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::{fs::File, os::fd::AsFd, sync::Arc, thread, time::Duration};

use anyhow::{Context, Result, bail};

use self::job::{Job, Services, Surroundings};
use self::{attempt::PreparedAgent, lease::Lease, slot::Slot};
use crate::error::describe;
use crate::link::channel::{self, Reader, Received, Sender};
use crate::link::protocol::{FromRunner, GREETING, Open, Purpose, ToRunner, VERSION};
use crate::runner::sandbox;
use crate::sys::{env, process, waker::Waker};

/// No file event tells of a transcript's new lines.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long its last words may take to leave, once nobody may be listening.
const PARTING_TIME: Duration = Duration::from_secs(2);
const TERMINATED: &str = "it was told to stop";

type Inbound = Receiver<Result<Received<ToRunner>>>;

/// Marks an error that is no verdict on the task, such as a full disk. It ends the link, and home tries again.
#[derive(Debug, thiserror::Error)]
#[error("it cannot write its worktree")]
struct MachineFault;

/// One connection, once it is open.
struct Session {
    open: Open,
    slot: Slot,
    sender: Sender<FromRunner>,
    lease: Arc<Lease>,
    waker: Waker,
    agent: Option<PreparedAgent>,
    job: Option<Job>,
    services: Option<Services>,
}

pub fn serve() -> Result<()> {
    let waker = Waker::with_signals()?;
    let lease = Lease::begin()?;
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    writeln!(output, "\n{GREETING} {VERSION}")?;
    let (sender, writer) = channel::open();
    thread::Builder::new().spawn(move || writer.run(output))?;
    let inbound = listen(&lease, &waker)?;
    let Received::Message(ToRunner::Open(open), _) = inbound.recv_timeout(Lease::FIRST)?? else {
        bail!("the worker did not start by opening the connection");
    };
    lease.keep(open.lease, sender.clone(), waker.handle())?;
    let closing = match sandbox::probe(&open.sandbox).and_then(|()| Slot::open(&open, &lease.mark, &sender)) {
        Ok(slot) => {
            let (sender, lease) = (sender.clone(), lease.clone());
            Session { open: *open, slot, sender, lease, waker, agent: None, job: None, services: None }
                .run(&inbound)
        }
        Err(error) => FromRunner::Closing { why: describe(&error), teardown_failure: None },
    };
    sender.send(&closing);
    let _ = sender.flush().recv_timeout(lease.remaining().max(PARTING_TIME));
    Ok(())
}

/// Reads from home on a thread of its own, so that the lease is renewed while git is at work.
fn listen(lease: &Arc<Lease>, waker: &Waker) -> Result<Inbound> {
    let (sender, inbound) = mpsc::channel();
    let (lease, waker) = (lease.clone(), waker.handle());
    thread::Builder::new().spawn(move || {
        let mut reader = Reader::new(io::stdin().lock(), u64::MAX);
        loop {
            match reader.read() {
                Ok(Received::Tick(tick)) => lease.renew(tick),
                Ok(Received::Progress) => {}
                received => {
                    let has_ended = received.is_err();
                    let _ = sender.send(received);
                    waker.wake();
                    if has_ended {
                        return;
                    }
                }
            }
        }
    })?;
    Ok(inbound)
}

impl Session {
    /// Serves home until the link ends, and returns the last message.
    fn run(mut self, inbound: &Inbound) -> FromRunner {
        let why = match self.serve(inbound) {
            Ok(()) => "the worker closed the connection".to_owned(),
            Err(error) => describe(&error),
        };
        if let Some(mut job) = self.job.take()
            && job.stop().is_err()
        {
            // Home must not be told that it is gone.
            self.sender.close();
        } else if self.slot.record.working.is_some() {
            let _ = self
                .slot
                .finish_attempt()
                .and_then(|_| self.slot.send_snapshot(&self.sender, &env::Changes::default()));
        }
        FromRunner::Closing { why, teardown_failure: self.tear_down().err().map(|error| describe(&error)) }
    }

    fn require_lease(&self) -> Result<()> {
        anyhow::ensure!(!self.waker.should_quit(), TERMINATED);
        anyhow::ensure!(!self.lease.remaining().is_zero(), "its lease expired");
        Ok(())
    }

    fn serve(&mut self, inbound: &Inbound) -> Result<()> {
        loop {
            self.require_lease()?;
            let result = match inbound.try_recv() {
                Ok(received) => match received? {
                    Received::Message(ToRunner::Close, _) => return Ok(()),
                    Received::Message(message, file) => self.handle(message, file),
                    Received::Terminal(keys) => {
                        self.job.iter().for_each(|job| job.type_keys(keys.clone()));
                        Ok(())
                    }
                    Received::Tick(_) | Received::Progress => Ok(()),
                },
                Err(_) => self.follow_job(),
            };
            if let Err(error) = result {
                // An error that the end of the link has caused is no verdict on the task.
                self.require_lease()?;
                if error.is::<MachineFault>() || error.is::<sandbox::Unavailable>() {
                    return Err(error);
                }
                self.job.as_mut().map(Job::stop).transpose()?;
                self.job = None;
                self.sender.send(&FromRunner::Failed(describe(&error)));
            }
        }
    }

    fn handle(&mut self, message: ToRunner, file: Option<File>) -> Result<()> {
        let done = |result: Result<()>, sender: &Sender<FromRunner>| {
            result.context(MachineFault).map(|()| sender.send(&FromRunner::Done))
        };
        match (message, &mut self.job) {
            (ToRunner::Sync(sync), None) => {
                done(self.slot.sync(&sync, file.context("no pack was received")?), &self.sender)
            }
            (ToRunner::Copy { path, mode }, None) => {
                done(self.slot.copy(&path, mode, file.context("no file was received")?), &self.sender)
            }
            (ToRunner::Clear, None) => done(self.tear_down().and_then(|()| self.slot.clear()), &self.sender),
            (ToRunner::Prepare(request), None) => {
                let agent = self.agent.insert(PreparedAgent::new(&self.slot, &request)?);
                self.sender.send(&FromRunner::Prepared(agent.summary()));
                Ok(())
            }
            (ToRunner::Start(start), None) => {
                if matches!(start.purpose, Purpose::Services { .. }) && self.services.is_none() {
                    self.services = Some(Services::guard(&self.lease)?);
                }
                let Session { open, slot, sender, lease, waker, agent, .. } = self;
                self.job = Some(Job::start(
                    Surroundings { open, slot, sender, lease, waker },
                    *start,
                    agent.take(),
                )?);
                Ok(())
            }
            (ToRunner::Saved, None) => self.slot.forget_attempt(),
            (ToRunner::Resize(size), Some(job)) => {
                job.resize(size);
                Ok(())
            }
            (ToRunner::Receipt(receipt), Some(job)) => job.pass_receipt(receipt),
            (ToRunner::Stop, Some(_)) => self.end_job(),
            // These may cross the end of the job.
            (ToRunner::Resize(_) | ToRunner::Receipt(_) | ToRunner::Stop, None) => Ok(()),
            _ => bail!("the worker sent an unexpected message"),
        }
    }

    /// Passes on what the job has done, and sleeps unless it has ended.
    fn follow_job(&mut self) -> Result<()> {
        if let Some(job) = &mut self.job {
            if job.has_exited(&self.waker) {
                return self.end_job();
            }
            job.forward(&mut self.slot, &self.sender)?;
        }
        self.waker.wait(POLL_INTERVAL.min(self.lease.interval()));
        Ok(())
    }

    fn end_job(&mut self) -> Result<()> {
        // A job that was ended with the link has no status of its own.
        self.require_lease()?;
        let Some(job) = &mut self.job else { return Ok(()) };
        let ended = job.finish(&mut self.slot, &self.sender)?;
        self.job = None;
        self.sender.send(&ended);
        Ok(())
    }

    fn tear_down(&mut self) -> Result<()> {
        let result = self.open.teardown.as_ref().map_or(Ok(()), |script| {
            let mut command = process::shell(script);
            self.open.variables.apply(&mut command);
            command.current_dir(&self.slot.dir);
            let output = process::capture(command, b"", self.open.teardown_limit)?;
            anyhow::ensure!(output.succeeded(), "the teardown `{script}` failed: {}", output.error_text());
            Ok(())
        });
        self.services.take().map(|services| services.tree.stop()).transpose()?;
        result
    }
}
