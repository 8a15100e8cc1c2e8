//! A regular expression that can stand in a static table, and is compiled at its first use.

use std::{ops::Deref, sync::OnceLock};

use regex_lite::Regex;

pub struct Pattern {
    source: &'static str,
    compiled: OnceLock<Regex>,
}

pub const fn pattern(source: &'static str) -> Pattern {
    Pattern { source, compiled: OnceLock::new() }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        self.compiled.get_or_init(|| Regex::new(self.source).expect("a fixed pattern is valid"))
    }
}
