//! Reads the user's, the repository's and the local config file, and lays each over the one before.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::Config;
use crate::error::failure;
use crate::sys::encoding::{self, Encoding};
use crate::sys::{env, files, text};

pub const FILE_NAME: &str = "config.toml";
/// One person's settings for one repository.
pub const LOCAL_FILE_NAME: &str = "config.local.toml";
const MAX_BYTES: u64 = 1024 * 1024;

/// Fails on a misnamed config or a dangling link, which would otherwise be silently ignored.
fn refuse_misnamed(path: &Path) -> Result<()> {
    let near = if path.ends_with(LOCAL_FILE_NAME) {
        ["config.local.toml.txt", "Config.local.toml", "config.local.yaml", "config.local.yml"]
    } else {
        ["config.toml.txt", "Config.toml", "config.yaml", "config.yml"]
    };
    if let Some(other) = near.iter().map(|name| path.with_file_name(name)).find(|other| other.is_file()) {
        let hint = format!("put the config in {}, as TOML", path.display());
        return Err(failure(format!("crank does not read {}", other.display()), hint));
    }
    if path.is_symlink() {
        return Err(failure(format!("{} is a broken link", path.display()), "fix or remove the link"));
    }
    Ok(())
}

/// Reads a file's encoding and text. A missing file is empty.
pub(super) fn source(path: &Path) -> Result<(Encoding, String)> {
    let bytes = files::optional(files::read_up_to(path, MAX_BYTES + 1))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let Some(bytes) = bytes else {
        refuse_misnamed(path)?;
        return Ok((Encoding::Utf8, String::new()));
    };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(failure(
            format!("{} is larger than 1 MiB", path.display()),
            "remove everything that is not config",
        ));
    }
    Encoding::decode(&bytes).map_err(|error| error.in_file(path))
}

/// Returns a hint for a rejected line, for the mistakes that the TOML parser does not explain.
fn hint_for<T: DeserializeOwned>(line: &str, cause: &str, table: Option<&str>, is_toml: bool) -> String {
    let (key, value) = line.split_once('=').map_or((line, ""), |(key, value)| (key.trim(), value.trim()));
    let is_quoted_literal = value.strip_prefix(['"', '\'']).is_some_and(|rest| {
        let inside = rest.trim_end_matches(['"', '\'']);
        inside.parse::<u32>().is_ok() || inside.parse::<bool>().is_ok()
    });
    let fits_at_the_top = || toml::from_str::<T>(line).is_ok();
    match table {
        Some(table) if is_toml && !value.is_empty() && fits_at_the_top() => {
            return format!(
                "every key below {table} belongs to that table; if this one does not, move it to the top"
            );
        }
        _ if is_toml && key.contains(|c: char| c.is_ascii_uppercase() || c == '-') => {
            "keys are in lower case, with `_` between words"
        }
        _ if is_toml && is_quoted_literal && cause.contains("invalid type") => {
            "write numbers, true and false without quotes"
        }
        _ if is_toml => "fix or remove that line",
        _ if line.contains(['“', '”', '‘', '’', '„']) => {
            "replace the curly quotes with straight ones"
        }
        _ if line.contains(['\u{a0}', '\u{200b}', '\u{3000}', '\u{feff}']) => {
            "the line contains an invisible character, such as a no-break space; retype it"
        }
        _ if line.starts_with("```") => "remove the Markdown code fence around the config",
        _ if key.contains(':') => "this is TOML: write key = \"value\"",
        _ if value.starts_with('"') && value.contains('\\') => {
            "put text with backslashes in single quotes, or double each backslash"
        }
        _ if value.starts_with(|c: char| !"\"'[{".contains(c)) && line.parse::<Table>().is_err() => {
            "put text and durations in quotes"
        }
        _ => "fix or remove that line",
    }
    .to_owned()
}

/// Reads one config file. Each is validated alone, so that an error can name its file and line.
fn read(path: &Path) -> Result<Table> {
    read_toml::<Config>(path).map(super::permissions::expand_word)
}

/// Reads a hand-written TOML file, and validates it against `T`.
pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<Table> {
    // A command that spans lines must not reach the shell with carriage returns in it.
    let source = encoding::with_line_ends(&source(path)?.1, "\n");
    let explain = |error: toml::de::Error, is_toml: bool| {
        let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
        let index = before.matches('\n').count();
        let line = source.lines().nth(index).unwrap_or_default().trim_matches([' ', '\t']);
        let table = source.lines().take(index).map(str::trim).filter(|line| line.starts_with('[')).last();
        let cause = error.message().replace("unknown field", "unknown key");
        failure(
            format!("{}: line {}: {}: {cause}", path.display(), index + 1, text::truncate(line, 80)),
            hint_for::<T>(line, &cause, table.map(|table| text::truncate(table, 40)).as_deref(), is_toml),
        )
    };
    let table = source.parse().map_err(|error| explain(error, false))?;
    toml::from_str::<T>(&source).map_err(|error| explain(error, true))?;
    Ok(table)
}

/// Returns a key that only the user may set. A repository must not choose what runs unasked, or where secrets go.
fn user_only_key(table: &Table) -> Option<String> {
    let in_sandbox = |key: &&str| table.get("sandbox").is_some_and(|sandbox| sandbox.get(key).is_some());
    let sandbox = super::sandbox::USER_KEYS.into_iter().find(in_sandbox).map(|key| format!("sandbox.{key}"));
    ["notify", "runners"].into_iter().find(|key| table.contains_key(*key)).map(str::to_owned).or(sandbox)
}

fn overlay(base: &mut Table, over: Table) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(over)) => overlay(base, over),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

impl Config {
    pub fn user_path() -> Result<PathBuf> {
        Ok(env::crank_home()?.join(FILE_NAME))
    }

    /// Loads only the user's config, for commands that work outside a repository.
    pub fn of_user() -> Result<Config> {
        Ok(read(&Config::user_path()?)?.try_into()?)
    }

    /// Loads the merged config. `dir` is the repository's `.crank/`.
    pub fn load(dir: &Path) -> Result<Config> {
        let user_path = Config::user_path()?;
        let mut table = read(&user_path)?;
        let users_sandbox: Option<super::Sandbox> =
            table.get("sandbox").cloned().map(|it| it.try_into()).transpose()?;
        // The local file has no more rights than the other, since a repository can bring one too.
        for path in [dir.join(FILE_NAME), dir.join(LOCAL_FILE_NAME)] {
            let own = read(&path)?;
            // The two are the same file if the home directory is itself the repository.
            if let Some(key) = user_only_key(&own).filter(|_| path != user_path) {
                let message = format!("{}: a repository's config may not set `{key}`", path.display());
                return Err(failure(message, format!("move it to {}", user_path.display())));
            }
            overlay(&mut table, own);
        }
        let mut config: Config = table.try_into()?;
        config.sandbox.keep_as_strict_as(&users_sandbox.unwrap_or_default());
        Ok(config)
    }

    /// Returns the top-level keys that the local file in `dir` sets.
    pub fn local_keys(dir: &Path) -> Result<Vec<String>> {
        Ok(read(&dir.join(LOCAL_FILE_NAME))?.keys().cloned().collect())
    }
}

#[cfg(test)]
mod tests;
