//! Keeps a popup that opened by itself from taking keys that were meant for the pane beneath it.
//!
//! The popup stays open while it passes keys on: one that closed would lose those on their way to it.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::{sys::client::Client, ui::screen::Input};

/// Nobody reads a popup and answers it sooner than this.
const REACTION: Duration = Duration::from_millis(600);
/// A pause this long ends a stretch of typing.
const PAUSE: Duration = Duration::from_millis(1500);

pub struct Guard {
    client: Client,
    until: Instant,
    pub has_passed_keys: bool,
}

impl Guard {
    pub fn new(client: Client) -> Guard {
        Guard { client, until: Instant::now() + REACTION, has_passed_keys: false }
    }

    /// For how much longer every key goes to the pane.
    pub fn left(&self) -> Duration {
        self.until.saturating_duration_since(Instant::now())
    }

    pub fn pass_on(&mut self, input: &Input) -> Result<()> {
        let passed = match (input, input.plain()) {
            (_, Some(KeyCode::Char(c))) => self.client.type_text(&c.to_string()),
            (Input::Key(key), _) => tmux_name(key).map_or(Ok(()), |name| self.client.press(&name)),
            (Input::Paste(text), _) => self.client.paste(text),
        };
        (self.until, self.has_passed_keys) = (Instant::now() + PAUSE, true);
        passed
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
