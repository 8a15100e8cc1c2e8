//! A watch's definition, which `crank watch add` writes and nothing changes afterwards.

use std::{fmt, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::script;
use crate::error::usage;
use crate::sys::text;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Definition {
    /// Distinguishes this watch from an earlier or later one of the same name.
    pub id: String,
    pub owner: Owner,
    pub check: String,
    pub stream: Option<String>,
    /// The poll interval. Defaults to `poll` in the config.
    pub every: Option<Duration>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Owner {
    Man,
    Task(String),
}

impl TryFrom<String> for Owner {
    type Error = &'static str;

    fn try_from(word: String) -> Result<Owner, Self::Error> {
        match word.strip_prefix("task:") {
            Some(id) if !id.is_empty() => Ok(Owner::Task(id.to_owned())),
            None if word == "man" => Ok(Owner::Man),
            _ => Err("an owner is `man` or `task:ID`"),
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Owner::Man => f.write_str("man"),
            Owner::Task(id) => write!(f, "task:{id}"),
        }
    }
}

impl From<Owner> for String {
    fn from(owner: Owner) -> String {
        owner.to_string()
    }
}

pub(super) fn is_name(name: &str) -> bool {
    text::safe_name(name) == name
}

impl Definition {
    pub(super) fn validate(&self, name: &str) -> Result<()> {
        if !is_name(name) {
            let hint = "use up to 64 letters, digits, `-`, `_` and `.`, and start with a letter or digit";
            return Err(usage(format!("`{name}` is not a valid name for a watch"), hint));
        }
        for (flag, duration) in [("--every", self.every), ("--timeout", Some(self.timeout))] {
            if duration.is_some_and(|duration| duration.is_zero()) {
                return Err(usage(format!("{flag} must be above zero"), "write it like 45s or 10m"));
            }
        }
        script::validate("--check", &self.check)?;
        if let Some(stream) = &self.stream { script::validate("--stream", stream) } else { Ok(()) }
    }
}
