//! Keeps a popup that opened by itself from taking keys that were meant for the pane beneath it.
//!
//! The popup stays open while it forwards keys, since closing it would lose those still in transit.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::sys::tmux::client::Client;
use crate::ui::screen::Input;

/// Nobody reads a popup and answers it sooner than this.
const REACTION_TIME: Duration = Duration::from_millis(600);
/// A pause this long ends a stretch of typing.
const TYPING_TIMEOUT: Duration = Duration::from_millis(1500);
/// Keys closer together than this belong to one word.
const WORD_TIMEOUT: Duration = Duration::from_millis(500);

pub struct KeyGuard {
    client: Client,
    state: State,
    /// When the state ends, if no key comes first.
    until: Instant,
}

enum State {
    /// Just opened: every key goes to the pane.
    Opening,
    /// The user is typing: every key goes to the pane.
    Typing,
    /// Keys go to the list, and are remembered. A key that does nothing there shows that the user has not
    /// seen the popup, and that those just before it, such as the `d` of `done`, began a word.
    Tentative(Vec<Input>),
    /// The user is using the list.
    Off,
}

impl KeyGuard {
    pub fn new(client: Client) -> KeyGuard {
        KeyGuard { client, state: State::Opening, until: Instant::now() + REACTION_TIME }
    }

    pub fn is_typing(&self) -> bool {
        matches!(self.state, State::Typing)
    }

    pub fn takes_all_keys(&self) -> bool {
        matches!(self.state, State::Opening | State::Typing)
    }

    /// Returns the time until [`KeyGuard::expire`] has something to do.
    pub fn time_left(&self) -> Option<Duration> {
        let is_timed =
            self.takes_all_keys() || matches!(&self.state, State::Tentative(keys) if !keys.is_empty());
        is_timed.then(|| self.until.saturating_duration_since(Instant::now()))
    }

    /// Moves on once the time is up. Call it only with no key queued, as that key may be older than it seems.
    pub fn expire(&mut self) {
        if self.time_left() == Some(Duration::ZERO) {
            self.state = if self.takes_all_keys() { State::Tentative(Vec::new()) } else { State::Off };
        }
    }

    /// Forwards the key if it was meant for the pane, and returns whether it was.
    pub fn intercept(&mut self, input: &Input, is_command: bool) -> Result<bool> {
        let earlier = match &mut self.state {
            State::Off => return Ok(false),
            State::Tentative(keys) if is_command => {
                keys.push(input.clone());
                self.until = Instant::now() + WORD_TIMEOUT;
                return Ok(false);
            }
            State::Tentative(keys) => std::mem::take(keys),
            State::Opening | State::Typing => Vec::new(),
        };
        let passed = earlier.iter().chain([input]).try_for_each(|input| self.pass_on(input));
        self.state = State::Typing;
        self.until = Instant::now() + TYPING_TIMEOUT;
        passed?;
        Ok(true)
    }

    fn pass_on(&self, input: &Input) -> Result<()> {
        match (input, input.plain()) {
            (_, Some(KeyCode::Char(c))) => self.client.type_text(&c.to_string()),
            (Input::Key(key), _) => match tmux_name(key) {
                Some(name) => self.client.press(&name),
                None => Ok(()),
            },
            (Input::Paste(text), _) => self.client.paste(text),
        }
    }
}

fn tmux_name(key: &KeyEvent) -> Option<String> {
    use KeyCode::{Down, End, Enter, Home, Left, PageDown, PageUp, Right, Tab, Up};
    let name = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        // crossterm reports these four control codes by the digits that also send them.
        KeyCode::Char(c @ '4'..='7') if key.modifiers.contains(KeyModifiers::CONTROL) => {
            char::from(c as u8 - b'4' + b'\\').to_string()
        }
        KeyCode::Char(c) => c.to_string(),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::Backspace => "BSpace".to_owned(),
        KeyCode::BackTab => return Some("BTab".to_owned()),
        KeyCode::Delete => "DC".to_owned(),
        KeyCode::Insert => "IC".to_owned(),
        KeyCode::Esc => "Escape".to_owned(),
        Enter | Tab | Home | End | PageUp | PageDown | Up | Down | Left | Right => format!("{:?}", key.code),
        _ => return None,
    };
    let held = |modifier, prefix| if key.modifiers.contains(modifier) { prefix } else { "" };
    let shift = if matches!(key.code, KeyCode::Char(_)) { "" } else { held(KeyModifiers::SHIFT, "S-") };
    Some([held(KeyModifiers::CONTROL, "C-"), held(KeyModifiers::ALT, "M-"), shift, &name].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_get_their_tmux_names() {
        for (code, modifiers, name) in [
            (KeyCode::Char('c'), KeyModifiers::CONTROL, "C-c"),
            (KeyCode::Char('5'), KeyModifiers::CONTROL, "C-]"),
            (KeyCode::Char('B'), KeyModifiers::ALT | KeyModifiers::SHIFT, "M-B"),
            (KeyCode::Left, KeyModifiers::SHIFT, "S-Left"),
            (KeyCode::PageUp, KeyModifiers::NONE, "PageUp"),
            (KeyCode::Esc, KeyModifiers::NONE, "Escape"),
        ] {
            assert_eq!(tmux_name(&KeyEvent::new(code, modifiers)).as_deref(), Some(name));
        }
    }
}
