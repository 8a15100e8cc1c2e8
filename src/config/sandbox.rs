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
    /// Whether the repository has asked for a looser sandbox than the user allows.
    #[serde(skip)]
    pub is_overruled: bool,
}

impl Network {
    fn strictness(self) -> u8 {
        match self {
            Network::All => 0,
            Network::Setup => 1,
            Network::None => 2,
        }
    }
}

impl Sandbox {
    /// Takes back whatever loosens a sandbox that the user's own config has switched on.
    pub(super) fn keep_as_strict_as(&mut self, user: &Sandbox) {
        if !user.enabled {
            return;
        }
        let is_looser = self.network.strictness() < user.network.strictness();
        self.is_overruled = is_looser || !self.enabled;
        self.enabled = true;
        if is_looser {
            self.network = user.network;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Network::*, *};

    #[test]
    fn a_repository_can_only_tighten_the_users_sandbox() {
        let sandbox = |(enabled, network)| Sandbox { enabled, network, ..Sandbox::default() };
        // The user's settings, those with the repository's laid over them, and the result.
        let rows = [
            ((true, Setup), (false, Setup), (true, Setup)),
            ((true, Setup), (true, All), (true, Setup)),
            ((true, None), (true, Setup), (true, None)),
            ((true, All), (true, None), (true, None)),
            ((false, Setup), (true, All), (true, All)),
            ((false, Setup), (false, Setup), (false, Setup)),
        ];
        for (user, merged, expected) in rows {
            let mut result = sandbox(merged);
            result.keep_as_strict_as(&sandbox(user));
            assert_eq!(
                ((result.enabled, result.network), result.is_overruled),
                (expected, merged != expected)
            );
        }
    }
}
