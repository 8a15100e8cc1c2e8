//! Where a command runs, and so which files its words name.

use super::shell::OWN_DIRECTORY;
use crate::findings::paths;

#[derive(Clone, Default)]
pub struct Place {
    pub directory: String,
    /// The script whose line this is.
    pub script: Option<String>,
    pub depth: usize,
}

impl Place {
    pub fn resolve(&self, word: &str) -> Option<String> {
        match word.strip_prefix(OWN_DIRECTORY) {
            Some(rest) => paths::resolve(paths::parent(self.script.as_ref()?), &format!(".{rest}")),
            None if word.contains(['$', '*', '<', '>']) => None,
            None => paths::resolve(&self.directory, word),
        }
    }

    /// Returns the place of a package script or a recipe that is started from here.
    pub fn inside(&self, directory: &str) -> Option<Place> {
        Some(Place { directory: self.resolve(directory)?, script: None, depth: self.depth + 1 })
    }
}
