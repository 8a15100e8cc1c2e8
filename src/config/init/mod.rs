//! Proposes and writes the config for `crank init`.

mod checkout;
mod node;
mod proposal;
mod python;
mod toolchain;

use std::path::Path;

use anyhow::{Context, Result};
use toml::Table;
use toml_edit::{DocumentMut, Value, value};

pub use self::proposal::{Proposal, propose_for};
use super::{Config, load};
use crate::sys::{encoding, files};

/// Returns the top-level keys that the user's config or the file at `path` sets, even to an empty value.
pub fn existing_keys(path: &Path) -> Result<Table> {
    let mut keys = load::read_toml::<Config>(&Config::user_path()?)?;
    keys.extend(load::read_toml::<Config>(path)?);
    Ok(keys)
}

/// Adds the keys that the file lacks, and keeps everything else.
pub fn add_missing(path: &Path, keys: &[(&str, impl Into<Value> + Clone)]) -> Result<()> {
    let (saved_as, old) = load::source(path)?;
    let mut document: DocumentMut = encoding::with_line_ends(&old, "\n")
        .parse()
        .with_context(|| format!("cannot read {}", path.display()))?;
    let missing: Vec<_> = keys.iter().filter(|(key, _)| !document.contains_key(key)).collect();
    for (key, setting) in &missing {
        document[key] = value(setting.clone());
    }
    let new = encoding::with_line_ends(&document.to_string(), encoding::line_end(&old));
    if missing.is_empty() { Ok(()) } else { files::write_document(path, &saved_as.encode(&new)) }
}

#[cfg(test)]
mod tests;
