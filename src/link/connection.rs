//! Home's end of the link: the runner's command, the echo of its ticks, and how the link was lost.

use std::cell::{OnceCell, RefCell};
use std::io::{BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs::File, os::unix::net::UnixStream, path::Path, thread};

use anyhow::{Context, Result};

use super::bootstrap;
use super::channel::{self, Reader, Received, Sender, Writer};
use super::protocol::{FromRunner, STOP_TIME, ToRunner};
use crate::config::Runner;
use crate::sys::process::{self, Piped, ProcessId, tree::Tree};
use crate::sys::{clock::Time, env, text, waker::WakeHandle};

/// The most that one snapshot, or one piece of a transcript, may hold.
const MAX_FILE_BYTES: u64 = 1024 * 1024 * 1024;
const MAX_UNREAD: usize = 64;
const ERROR_BYTES: usize = 2048;
/// How long a command that has closed its output gets to say why.
const LAST_WORDS: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub struct Loss {
    pub why: String,
    /// When a job on it is surely gone.
    pub quiet_at: Time,
    /// Home has ended it over what it carried, which another try would bring again.
    pub is_refusal: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    /// The far end has said that no job runs.
    Closed,
    Lost,
    Refused,
}

/// What the threads of a connection share.
#[derive(Default)]
struct Shared {
    /// `None` until the far end has greeted.
    heard: Option<Instant>,
    /// No job outlives a lease from this moment.
    echoed: Option<Time>,
    is_given_up: bool,
    errors: Vec<u8>,
    /// Takes the output of the present job.
    terminal: Option<Arc<UnixStream>>,
}

#[derive(Clone, Default)]
struct SharedState(Arc<Mutex<Shared>>);

impl SharedState {
    fn get(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Incoming = Result<(FromRunner, Option<File>)>;

pub struct Connection {
    pub process: Option<ProcessId>,
    pub sender: Sender<ToRunner>,
    incoming: RefCell<Option<Receiver<Incoming>>>,
    errors_ended: Receiver<()>,
    shared: SharedState,
    pub lease: Duration,
    loss: OnceCell<Loss>,
}

struct Listener {
    sender: Sender<ToRunner>,
    shared: SharedState,
    incoming: SyncSender<Incoming>,
    waker: WakeHandle,
}

impl Listener {
    fn listen(&self, stdout: PipeReader, mut stdin: PipeWriter, writer: Writer) -> Result<()> {
        let mut input = BufReader::new(stdout);
        bootstrap::greet(&mut input, &mut stdin, &env::binary("crank"))?;
        // The far end's first lease runs from before its greeting.
        self.shared.get().echoed = Some(Time::now());
        thread::Builder::new().spawn(move || writer.run(stdin))?;
        let mut reader = Reader::new(input, MAX_FILE_BYTES);
        loop {
            self.shared.get().heard = Some(Instant::now());
            match reader.read()? {
                Received::Message(message, file) => {
                    // What comes after the link is given up is read and dropped, so that the command can end in peace.
                    let _ = self.incoming.send(Ok((message, file)));
                    self.waker.wake();
                }
                Received::Terminal(output) => {
                    let terminal = self.shared.get().terminal.clone();
                    let _ = terminal.map(|terminal| (&*terminal).write_all(&output));
                }
                Received::Tick(tick) => self.echo(tick),
                Received::Progress => {}
            }
        }
    }

    fn echo(&self, tick: u64) {
        let mut shared = self.shared.get();
        if !shared.is_given_up {
            shared.echoed = Some(Time::now());
            self.sender.tick(tick);
        }
    }
}

fn keep_errors(mut stderr: PipeReader, shared: &SharedState) {
    let mut buffer = [0; ERROR_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut buffer) {
        let errors = &mut shared.get().errors;
        errors.extend(&buffer[..length]);
        errors.drain(..errors.len().saturating_sub(ERROR_BYTES));
    }
}

impl Connection {
    /// Starts the runner's command in `dir`. Messages may be sent at once, and go out after the greeting.
    pub fn open(runner: &Runner, dir: &Path, waker: WakeHandle) -> Result<Connection> {
        // Engines want a name that is also a host's name.
        let id = format!("crank-{}", text::random_name(10));
        let mut words = runner.command.iter().map(|word| word.replace("{id}", &id));
        let mut command = process::command(words.next().context("its command is empty")?);
        command.args(words).current_dir(dir);
        let Piped { id: process, stdin, stdout, stderr } = process::spawn_piped(command)?;
        let (sender, writer) = channel::open();
        let (incoming, unread) = mpsc::sync_channel(MAX_UNREAD);
        let (ended, errors_ended) = mpsc::channel();
        let shared = SharedState::default();
        let listener = Listener { sender: sender.clone(), shared: shared.clone(), incoming, waker };
        thread::Builder::new().spawn(move || {
            if let Err(error) = listener.listen(stdout, stdin, writer) {
                let _ = listener.incoming.send(Err(error));
                listener.waker.wake();
            }
        })?;
        let for_errors = shared.clone();
        thread::Builder::new().spawn(move || {
            keep_errors(stderr, &for_errors);
            ended.send(())
        })?;
        let incoming = RefCell::new(Some(unread));
        Ok(Connection {
            process,
            sender,
            incoming,
            errors_ended,
            shared,
            lease: runner.lease,
            loss: OnceCell::new(),
        })
    }

    pub fn loss(&self) -> Option<&Loss> {
        self.loss.get()
    }

    pub(super) fn set_terminal(&self, terminal: Option<Arc<UnixStream>>) {
        self.shared.get().terminal = terminal;
    }

    /// Gives the link up. From now on no tick is echoed, so the far end's lease runs out.
    pub fn give_up(&self, why: &str) {
        self.end(why, End::Lost);
    }

    pub(super) fn refuse(&self, why: &str) {
        self.end(why, End::Refused);
    }

    fn end(&self, why: &str, end: End) {
        let is_quiet = end == End::Closed;
        let mut shared = self.shared.get();
        shared.is_given_up = true;
        let echoed = shared.echoed.filter(|_| !is_quiet);
        let quiet_at = echoed.map_or_else(Time::now, |echoed| echoed.plus(self.lease + STOP_TIME));
        let said = text::last_lines(&text::from_terminal(&shared.errors), 4);
        let why = format!("{}\n{}", text::truncate(why, 400), if is_quiet { "" } else { &said });
        self.loss.get_or_init(|| Loss {
            why: why.trim_end().to_owned(),
            quiet_at,
            is_refusal: end == End::Refused,
        });
        drop(shared);
        self.incoming.take();
        self.sender.close();
        // After a close the command ends by itself, and may first have to remove a pod.
        if !is_quiet {
            let _ = Tree { root: self.process.clone(), ..Tree::default() }.stop();
        }
    }

    /// Returns the next message, if one comes within `timeout`. `Closing` is the last.
    pub fn receive(&self, timeout: Duration) -> Option<(FromRunner, Option<File>)> {
        let received = self.incoming.borrow().as_ref()?.recv_timeout(timeout);
        match received {
            Ok(Ok((message, file))) => {
                if let FromRunner::Closing { why, .. } = &message {
                    self.end(why, End::Closed);
                }
                return Some((message, file));
            }
            Ok(Err(error)) => {
                let _ = self.errors_ended.recv_timeout(LAST_WORDS);
                self.give_up(&format!("{error:#}"));
            }
            Err(RecvTimeoutError::Disconnected) => self.give_up("the connection closed"),
            Err(RecvTimeoutError::Timeout) => {
                let heard = self.shared.get().heard;
                if heard.is_some_and(|heard| heard.elapsed() > self.lease) {
                    self.give_up("it was silent for longer than its lease");
                }
            }
        }
        None
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.loss().is_none() {
            self.give_up("its run was stopped");
        }
    }
}
