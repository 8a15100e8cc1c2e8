//! Owns the terminal of a full-screen program, and waits for a key, a file event or a signal.

use std::io::{self, IsTerminal, Stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::{mem::ManuallyDrop, time::Duration};

use anyhow::{Context, Result};
use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEvent, KeyModifiers,
};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor::Show, execute};
use ratatui::{Frame, Terminal, backend::CrosstermBackend};

use crate::sys::waker::{WakeHandle, Waker};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Key(KeyEvent),
    Paste(String),
}

impl Input {
    /// Returns the key if it was pressed with neither Ctrl nor Alt.
    pub fn plain(&self) -> Option<KeyCode> {
        match self {
            Input::Key(key) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => Some(key.code),
            _ => None,
        }
    }

    pub fn is_ctrl(&self, letter: char) -> bool {
        *self == Input::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL))
    }

    /// Returns whether it is Esc or Ctrl-C.
    pub fn is_cancel(&self) -> bool {
        matches!(self, Input::Key(key) if key.code == KeyCode::Esc) || self.is_ctrl('c')
    }
}

pub enum Wake {
    Input(Input),
    /// A file changed, a child exited, the terminal was resized or the wait timed out: reload and draw.
    Refresh,
    /// A signal asked the program to quit, or the terminal is gone.
    Quit,
}

pub fn is_available() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Keeps the terminal in full-screen mode, and reads its keys. Dropping it restores the terminal.
struct Keyboard {
    inputs: Receiver<Input>,
    closing: Arc<AtomicBool>,
}

impl Keyboard {
    fn take(waker_handle: WakeHandle) -> Result<Keyboard> {
        let (sender, inputs) = mpsc::channel();
        let keyboard = Keyboard { inputs, closing: Arc::default() };
        terminal::enable_raw_mode().context("cannot set up the terminal")?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        // The first call sets up crossterm's handler for SIGWINCH, on which the drop relies.
        event::poll(Duration::ZERO)?;
        let closing = keyboard.closing.clone();
        std::thread::Builder::new().spawn(move || {
            while let Ok(event) = event::read()
                && !closing.load(Ordering::SeqCst)
            {
                let _ = match event {
                    Event::Key(key) => sender.send(Input::Key(key)),
                    Event::Paste(text) => sender.send(Input::Paste(text)),
                    _ => continue,
                };
                waker_handle.wake();
            }
            drop(sender);
            waker_handle.wake();
        })?;
        Ok(keyboard)
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        // A resize ends the reader's blocking read, so that it takes no key from the next program.
        self.closing.store(true, Ordering::SeqCst);
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGWINCH);
        while self.inputs.recv_timeout(Duration::from_millis(500)).is_ok() {}
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, Show);
        let _ = terminal::disable_raw_mode();
    }
}

/// The terminal in full-screen mode, until this is dropped.
pub struct Screen {
    /// Never dropped, because its `Drop` panics if the terminal is gone.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<Stdout>>>,
    /// `None` while another program has the terminal.
    keyboard: Option<Keyboard>,
    /// The caller adds the directories to watch.
    pub waker: Waker,
    peeked: Option<Input>,
}

impl Screen {
    pub fn open() -> Result<Screen> {
        let waker = Waker::with_signals()?;
        let terminal = ManuallyDrop::new(Terminal::new(CrosstermBackend::new(io::stdout()))?);
        Ok(Screen { terminal, keyboard: Some(Keyboard::take(waker.handle())?), waker, peeked: None })
    }

    /// Gives the terminal to another program while `run` lasts.
    pub fn lend<T>(&mut self, run: impl FnOnce() -> T) -> Result<T> {
        self.keyboard = None;
        let result = run();
        self.waker.forget_interrupt();
        self.keyboard = Some(Keyboard::take(self.waker.handle())?);
        // The screen is blank now, so the next frame must not be drawn as a difference from the last.
        execute!(io::stdout(), Clear(ClearType::All))?;
        self.terminal.swap_buffers();
        Ok(result)
    }

    fn next_input(&mut self) -> Result<Input, TryRecvError> {
        match (self.peeked.take(), &self.keyboard) {
            (Some(input), _) => Ok(input),
            (None, Some(keyboard)) => keyboard.inputs.try_recv(),
            (None, None) => Err(TryRecvError::Disconnected),
        }
    }

    /// Forgets the keys that have been typed ahead.
    pub fn discard_input(&mut self) {
        while self.next_input().is_ok() {}
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        self.terminal.draw(draw).map(drop).context("cannot draw")
    }

    /// Returns whether a key has been typed that [`Screen::wait`] has not returned yet.
    pub fn has_input(&mut self) -> bool {
        self.peeked = self.next_input().ok();
        self.peeked.is_some()
    }

    /// Returns the next queued key, or else sleeps for at most `limit` and returns [`Wake::Refresh`].
    ///
    /// A key that ends the sleep is returned after that refresh, so it cannot hide a file event.
    pub fn wait(&mut self, limit: Duration) -> Wake {
        if self.waker.should_quit() {
            return Wake::Quit;
        }
        match self.next_input() {
            Ok(input) => Wake::Input(input),
            Err(TryRecvError::Disconnected) => Wake::Quit,
            Err(TryRecvError::Empty) => {
                self.waker.wait(limit);
                Wake::Refresh
            }
        }
    }
}
