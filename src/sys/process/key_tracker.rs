//! Infers from the user's keys whether they are present, and whether they are in the middle of a message.

use std::time::Instant;

const PASTE: &[u8] = b"\x1b[200~";
/// Up can recall a whole message.
const HISTORY: [&[u8]; 2] = [b"\x1b[A", b"\x1bOA"];

#[derive(Default)]
pub(super) struct KeyTracker {
    pub last_pressed: Option<Instant>,
    pub count: u64,
    /// The number of unsent characters. It errs high, since an overlooked draft would be typed over.
    pub draft: usize,
    previous: u8,
}

impl KeyTracker {
    pub fn record(&mut self, keys: &[u8]) {
        match keys {
            _ if HISTORY.contains(&keys) => {
                self.last_pressed = Some(Instant::now());
                self.draft = usize::from(u16::MAX);
                return;
            }
            _ if keys.starts_with(PASTE) => self.draft += keys.len(),
            // Escape, as it is sent plainly and in the two extended encodings.
            b"\x1b" | b"\x1b[27u" | b"\x1b[27;1;27~" => {}
            b"\x1b[99;5u" | b"\x1b[27;5;99~" => self.write(b'\x03'),
            b"\x1b[117;5u" | b"\x1b[27;5;117~" => self.write(b'\x15'),
            // The terminal's own replies, and keys that move or scroll.
            [b'\x1b', ..] => return,
            _ => keys.iter().for_each(|&key| self.write(key)),
        }
        self.last_pressed = Some(Instant::now());
        self.count += 1;
    }

    fn write(&mut self, key: u8) {
        self.draft = match (std::mem::replace(&mut self.previous, key), key) {
            // A backslash and Enter begin a new line of the same message.
            (b'\\', b'\r') => self.draft,
            // Enter, Ctrl-C and Ctrl-U.
            (_, b'\r' | b'\x03' | b'\x15') => 0,
            (_, b'\x7f' | b'\x08') => self.draft.saturating_sub(1),
            // The later bytes of one character.
            (_, 0x80..0xc0) => self.draft,
            _ => self.draft + 1,
        };
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn draft_table() {
        let rows: [(&[&str], bool); 9] = [
            (&["hi"], true),
            (&["hi", "\r"], false),
            (&["hi", "\x1b[27;5;117~"], false),
            (&["é", "\x7f"], false),
            (&["hi", "\x7f"], true),
            (&["hi\\", "\r"], true),
            (&["\x1b[200~one\r\x1b[201~"], true),
            (&["\x1b[A", "\x7f"], true),
            (&["\x1b[12;1R", "\x1b[B", "\x1b"], false),
        ];
        for (chunks, has_draft) in rows {
            let mut keys = super::KeyTracker::default();
            chunks.iter().for_each(|chunk| keys.record(chunk.as_bytes()));
            assert_eq!(keys.draft > 0, has_draft, "{chunks:?}");
        }
    }
}
