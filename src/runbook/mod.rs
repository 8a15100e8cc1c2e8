//! SUPERVISOR.md: the written contract under which one agent watches a loop of others.

/// A regular expression, compiled at its first use.
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($source).expect("a fixed pattern is valid"));
        &*COMPILED
    }};
}

pub mod answers;
mod cap;
mod checkout;
mod examples;
pub mod facts;
mod generated;
mod infer;
pub mod init;
mod interview;
pub mod launch;
pub mod locate;
mod markdown;
mod render;
pub mod scaffold;
mod script;
mod signal;
