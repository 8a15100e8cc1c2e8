//! `[sandbox]`: how `setup`, `check` and `accept` are confined.

use serde::{Deserialize, Serialize};

use crate::words;

/// Only the user's own config may set these, since they open the sandbox or run a program.
pub(super) const USER_KEYS: [&str; 3] = ["read", "write", "command"];

words! {
    /// Which commands have the network.
    #[derive(Default)]
    Network, "network" {
        #[default]
        Setup = "setup",
        All = "all",
        None = "none",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    pub enabled: bool,
    pub network: Network,
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// A wrapper in place of bubblewrap.
    pub command: Vec<String>,
}
