//! Matches the text that `/` looks for. Case counts only if that has a capital.

use std::{borrow::Cow, ops::Range};

#[derive(Clone, Debug, Default)]
pub struct Search(pub String);

impl Search {
    /// Folds only ASCII, which keeps each character at its offset.
    fn folded<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.0.contains(char::is_uppercase) { text.into() } else { text.to_ascii_lowercase().into() }
    }

    pub fn matches(&self, text: &str) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        self.folded(text).match_indices(&self.0).map(|(at, found)| at..at + found.len()).collect()
    }
}
