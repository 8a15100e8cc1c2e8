//! Updates one part of the screen from a thread, so that no lock, git or tmux call can delay a key.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::sys::waker::{WakeHandle, Waker};
use crate::sys::{git::Git, process::Limit};

/// How long the program waits at exit for a poll to end, so that the source can remove its temporary files.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(30);
const GIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Shared by all feeds, which stop together when the program exits.
static IS_CLOSING: AtomicBool = AtomicBool::new(false);

fn is_closing() -> bool {
    IS_CLOSING.load(Ordering::SeqCst)
}

/// Returns a read-only git for one poll. It gives up when the program exits, so that it cannot delay that.
pub fn read_only_git(git: Git) -> Result<Git<'static>> {
    ensure!(!is_closing(), "the dashboard is closing");
    git.within(Limit { time: GIT_TIMEOUT, give_up: &is_closing }).read_only()
}

pub trait Source: 'static {
    type Request: Clone + PartialEq + Send;
    type Update: Send;

    /// Returns the new data, or `None` if nothing has changed.
    fn poll(&mut self, request: &Self::Request, waker: &mut Waker) -> Option<Self::Update>;

    /// Returns the least and the most time until the next poll, given how long this one took.
    /// A file event ends the wait once the least has passed; a new request ends it at once.
    fn interval(&self, took: Duration) -> (Duration, Duration);
}

pub struct Feed<S: Source> {
    request: Option<S::Request>,
    requests: Option<Sender<S::Request>>,
    updates: Receiver<S::Update>,
    waker_handle: WakeHandle,
}

fn serve<S: Source>(mut source: S, mut waker: Waker, inbox: &Receiver<S::Request>, send: impl Fn(S::Update)) {
    let Ok(mut request) = inbox.recv() else { return };
    loop {
        request = inbox.try_iter().last().unwrap_or(request);
        let start = Instant::now();
        if let Some(update) = source.poll(&request, &mut waker) {
            send(update);
        }
        let (least, most) = source.interval(start.elapsed());
        let mut next = inbox.recv_timeout(least);
        if matches!(next, Err(RecvTimeoutError::Timeout)) {
            waker.wait(most.saturating_sub(least));
            next = inbox.recv_timeout(Duration::ZERO);
        }
        match next {
            Ok(new) => request = new,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl<S: Source> Feed<S> {
    /// Starts the thread, which wakes `screen` for each update.
    pub fn start(source: impl FnOnce() -> S + Send + 'static, screen: WakeHandle) -> Result<Feed<S>> {
        let (requests, inbox) = mpsc::channel();
        let (outbox, updates) = mpsc::channel();
        let waker = Waker::default();
        let waker_handle = waker.handle();
        std::thread::Builder::new().spawn(move || {
            serve(source(), waker, &inbox, |update| {
                let _ = outbox.send(update);
                screen.wake();
            })
        })?;
        Ok(Feed { request: None, requests: Some(requests), updates, waker_handle })
    }

    /// Tells the source what to poll for. Repeating the current request does nothing.
    pub fn request(&mut self, request: S::Request) {
        if self.request.as_ref() != Some(&request) {
            if let Some(requests) = &self.requests {
                let _ = requests.send(request.clone());
            }
            self.request = Some(request);
            self.waker_handle.wake();
        }
    }

    pub fn latest(&self) -> Option<S::Update> {
        self.updates.try_iter().last()
    }
}

impl<S: Source> Drop for Feed<S> {
    fn drop(&mut self) {
        IS_CLOSING.store(true, Ordering::SeqCst);
        self.requests = None;
        self.waker_handle.wake();
        while self.updates.recv_timeout(SHUTDOWN_TIMEOUT).is_ok() {}
    }
}
