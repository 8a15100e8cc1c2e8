//! Keeps a popup that opened by itself from taking keys that were meant for the pane beneath it.
//!
//! The popup stays open while it passes keys on: one that closed would lose those on their way to it.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::sys::tmux::client::Client;
use crate::ui::screen::Input;

/// Nobody reads a popup and answers it sooner than this.
const REACTION: Duration = Duration::from_millis(600);
/// A pause this long ends a stretch of typing.
const PAUSE: Duration = Duration::from_millis(1500);
/// Keys closer together than this belong to one word.
const BURST: Duration = Duration::from_millis(500);

pub struct Guard {
    client: Client,
    stance: Stance,
    /// When the stance ends, if no key comes first.
    until: Instant,
}

enum Stance {
    /// Just opened: every key goes to the pane.
    Opening,
    /// The user is typing: every key goes to the pane.
    Typing,
    /// Keys go to the list. One that means nothing there shows that the user has not seen the popup, and
    /// that those just before it, such as the `d` of `done`, began a word.
    Wary(Vec<Input>),
    /// The user is using the list.
    Down,
}

impl Guard {
    pub fn new(client: Client) -> Guard {
        Guard { client, stance: Stance::Opening, until: Instant::now() + REACTION }
    }

    pub fn is_typing(&self) -> bool {
        matches!(self.stance, Stance::Typing)
    }

    pub fn takes_all_keys(&self) -> bool {
        matches!(self.stance, Stance::Opening | Stance::Typing)
    }

    /// How long until [`Guard::relax`] has something to do.
    pub fn left(&self) -> Option<Duration> {
        let is_timed =
            self.takes_all_keys() || matches!(&self.stance, Stance::Wary(keys) if !keys.is_empty());
        is_timed.then(|| self.until.saturating_duration_since(Instant::now()))
    }

    /// Call it only while no key waits: on a busy machine that key may be older than it seems.
    pub fn relax(&mut self) {
        if self.left() == Some(Duration::ZERO) {
            self.stance = if self.takes_all_keys() { Stance::Wary(Vec::new()) } else { Stance::Down };
        }
    }

    pub fn stand_down(&mut self) {
        self.stance = Stance::Down;
    }

    /// Whether the key was meant for the pane, and has been sent there.
    pub fn intercept(&mut self, input: &Input, is_command: bool) -> Result<bool> {
        let earlier = match &mut self.stance {
            Stance::Down => return Ok(false),
            Stance::Wary(keys) if is_command => {
                keys.push(input.clone());
                self.until = Instant::now() + BURST;
                return Ok(false);
            }
            Stance::Wary(keys) => std::mem::take(keys),
            Stance::Opening | Stance::Typing => Vec::new(),
        };
        let passed = earlier.iter().chain([input]).try_for_each(|input| self.pass_on(input));
        (self.stance, self.until) = (Stance::Typing, Instant::now() + PAUSE);
        passed.map(|()| true)
    }

    fn pass_on(&self, input: &Input) -> Result<()> {
        match (input, input.plain()) {
            (_, Some(KeyCode::Char(c))) => self.client.type_text(&c.to_string()),
            (Input::Key(key), _) => tmux_name(key).map_or(Ok(()), |name| self.client.press(&name)),
            (Input::Paste(text), _) => self.client.paste(text),
        }
    }
}

fn tmux_name(key: &KeyEvent) -> Option<String> {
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
        KeyCode::Enter
        | KeyCode::Tab
        | KeyCode::Home
        | KeyCode::End
        | KeyCode::PageUp
        | KeyCode::PageDown
        | KeyCode::Up
        | KeyCode::Down
        | KeyCode::Left
        | KeyCode::Right => format!("{:?}", key.code),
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
