//! `[runners.NAME]`: another machine, reached through any command that gives a `sh`.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};

use super::PositiveDuration;

/// A shorter one would end at any hiccup of the link.
const MIN_LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    #[serde(deserialize_with = "command")]
    pub command: Vec<String>,
    /// The names of the only variables that travel.
    #[serde(default, deserialize_with = "names")]
    pub env: Vec<String>,
    /// How long a job may continue without word from home.
    #[serde(default = "default_lease", deserialize_with = "lease")]
    pub lease: Duration,
}

fn default_lease() -> Duration {
    Duration::from_mins(1)
}

fn lease<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let lease = Some(PositiveDuration::deserialize(from)?.0).filter(|&lease| lease >= MIN_LEASE);
    lease.ok_or_else(|| D::Error::custom("a lease must be 1s or longer"))
}

fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let words = Some(Vec::deserialize(from)?).filter(|words: &Vec<String>| !words.is_empty());
    words.ok_or_else(|| D::Error::custom(r#"give a command that ends in a shell, like ["ssh", "box", "sh"]"#))
}

fn names<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let is_name =
        |name: &String| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let names = Some(Vec::deserialize(from)?).filter(|names: &Vec<String>| names.iter().all(is_name));
    names.ok_or_else(|| {
        D::Error::custom("list only the names of variables; their values come from the environment")
    })
}
