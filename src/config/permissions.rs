//! `permissions`: one word for both modes, or a table with a word for each.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer};
use toml::Table;

use crate::words;
use crate::words::Supervision;

words! {
    /// How much an agent may do without asking.
    Permissions, "permissions" {
        Ask = "ask",
        Auto = "auto",
        Bypass = "bypass",
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PermissionsByMode {
    supervised: Permissions,
    unsupervised: Permissions,
}

impl Default for PermissionsByMode {
    fn default() -> PermissionsByMode {
        PermissionsByMode { supervised: Permissions::Ask, unsupervised: Permissions::Auto }
    }
}

impl PermissionsByMode {
    pub fn of(&self, supervision: Supervision) -> Permissions {
        match supervision {
            Supervision::Supervised => self.supervised,
            Supervision::Unsupervised => self.unsupervised,
        }
    }
}

struct WordOrTable;

impl<'de> Visitor<'de> for WordOrTable {
    type Value = PermissionsByMode;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ask, auto or bypass, or a table with the keys supervised and unsupervised")
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<PermissionsByMode, E> {
        let both = word.parse().map_err(E::custom)?;
        Ok(PermissionsByMode { supervised: both, unsupervised: both })
    }

    fn visit_map<M: MapAccess<'de>>(self, table: M) -> Result<PermissionsByMode, M::Error> {
        PermissionsByMode::deserialize(MapAccessDeserializer::new(table))
    }
}

pub(super) fn word_or_table<'de, D: Deserializer<'de>>(from: D) -> Result<PermissionsByMode, D::Error> {
    from.deserialize_any(WordOrTable)
}

/// Expands a single word into a table, so that another file can override one mode.
pub(super) fn expand_word(mut config: Table) -> Table {
    if let Some(word) = config.get_mut("permissions").filter(|value| value.is_str()) {
        let by_mode = Supervision::ALL.iter().map(|mode| (mode.to_string(), word.clone()));
        *word = by_mode.collect::<Table>().into();
    }
    config
}
