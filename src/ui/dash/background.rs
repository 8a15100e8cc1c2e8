//! A thread that keeps one part of the screen up to date, so that no lock, git or tmux can hold up a key.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::sys::waker::{WakeHandle, Waker};
use crate::sys::{git::Git, process::Limit};

/// How long the end of the program waits for a look, after which the source removes its temporary files.
const PARTING: Duration = Duration::from_secs(30);
const GIT_LIMIT: Duration = Duration::from_secs(60);

/// The feeds end together, with the program.
static IS_PARTING: AtomicBool = AtomicBool::new(false);

fn is_parting() -> bool {
    IS_PARTING.load(Ordering::SeqCst)
}

/// The inert git for one look. It gives up when the program ends, so that no slow look holds that up.
pub fn looking(git: Git) -> Result<Git<'static>> {
    ensure!(!is_parting(), "the dashboard is closing");
    git.within(Limit { time: GIT_LIMIT, give_up: &is_parting }).read_only()
}

pub trait Source: 'static {
    type Wish: Clone + PartialEq + Send;
    type News: Send;

    /// `None` where nothing has changed.
    fn look(&mut self, wish: &Self::Wish, waker: &mut Waker) -> Option<Self::News>;

    /// The least and the most time until the next look, given how long this one took.
    /// A file event ends the wait once the least has passed; a new wish ends it at once.
    fn pace(&self, took: Duration) -> (Duration, Duration);
}

pub struct Feed<S: Source> {
    wish: Option<S::Wish>,
    wishes: Option<Sender<S::Wish>>,
    news: Receiver<S::News>,
    bell: WakeHandle,
}

fn serve<S: Source>(mut source: S, mut waker: Waker, wishes: &Receiver<S::Wish>, tell: impl Fn(S::News)) {
    let Ok(mut wish) = wishes.recv() else { return };
    loop {
        wish = wishes.try_iter().last().unwrap_or(wish);
        let start = Instant::now();
        source.look(&wish, &mut waker).into_iter().for_each(&tell);
        let (least, most) = source.pace(start.elapsed());
        let next = wishes.recv_timeout(least).or_else(|error| {
            if error == RecvTimeoutError::Timeout {
                waker.wait(most.saturating_sub(least));
            }
            wishes.recv_timeout(Duration::ZERO)
        });
        match next {
            Ok(new) => wish = new,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl<S: Source> Feed<S> {
    /// `screen` is rung for each piece of news.
    pub fn start(source: impl FnOnce() -> S + Send + 'static, screen: WakeHandle) -> Result<Feed<S>> {
        let ((wishes, wished), (told, news), waker) = (mpsc::channel(), mpsc::channel(), Waker::default());
        let bell = waker.handle();
        std::thread::Builder::new().spawn(move || {
            serve(source(), waker, &wished, |news| {
                let _ = told.send(news);
                screen.wake();
            })
        })?;
        Ok(Feed { wish: None, wishes: Some(wishes), news, bell })
    }

    /// Wishing for the same again costs nothing.
    pub fn wish(&mut self, wish: S::Wish) {
        if self.wish.as_ref() != Some(&wish) {
            let _ = self.wishes.as_ref().map(|wishes| wishes.send(wish.clone()));
            self.wish = Some(wish);
            self.bell.wake();
        }
    }

    pub fn latest(&self) -> Option<S::News> {
        self.news.try_iter().last()
    }
}

impl<S: Source> Drop for Feed<S> {
    fn drop(&mut self) {
        IS_PARTING.store(true, Ordering::SeqCst);
        self.wishes = None;
        self.bell.wake();
        while self.news.recv_timeout(PARTING).is_ok() {}
    }
}
