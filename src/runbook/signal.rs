//! The stop tokens and stop files that tell a loop to stop.

use super::markdown::Quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Printed by the loop's agent.
    Token,
    /// A file whose existence is the signal.
    File,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub form: Form,
    pub name: String,
    /// The sentence that declares it, unless the user gave it.
    pub declared: Option<Quote>,
}

impl Signal {
    /// Returns where a stop file may appear. A bare name may be at the top or in the loop's directory.
    pub fn paths(&self, loop_dir: &str) -> Vec<String> {
        let name = self.name.trim_start_matches("./");
        let beside = (!name.contains('/') && !loop_dir.is_empty()).then(|| format!("{loop_dir}{name}"));
        [name.to_owned()].into_iter().chain(beside).collect()
    }
}
