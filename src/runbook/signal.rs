//! The stop tokens and marker files by which a loop signals that it has ended.

use super::markdown::Quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Printed by the loop's agent.
    Token,
    /// A file whose existence is the signal.
    Marker,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub form: Form,
    pub name: String,
    /// False if it means that the loop has given up.
    pub success: bool,
    pub declared: Quote,
}

impl Signal {
    /// Returns where a marker may appear. A bare name may be at the top or in the loop's directory.
    pub fn paths(&self, loop_dir: &str) -> Vec<String> {
        let name = self.name.trim_start_matches("./");
        if name.contains('/') { vec![name.into()] } else { vec![name.into(), format!("{loop_dir}{name}")] }
    }
}
