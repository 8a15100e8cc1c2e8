//! Reads the two config files, and lays the repository's over the user's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::{Table, Value};

use super::Config;
use crate::{
    error::failure,
    sys::{env, files, text},
};

pub const FILE_NAME: &str = "config.toml";

/// Each file is checked by itself, so that an error can name its file and line.
fn read(path: &Path) -> Result<Table> {
    let source = files::read_text(path)?.unwrap_or_default();
    let explain = |error: toml::de::Error| {
        let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
        let index = before.matches('\n').count();
        let line = text::fit(source.lines().nth(index).unwrap_or_default().trim(), 80);
        let cause = error.message().replace("unknown field", "unknown key");
        failure(
            format!("{}: line {}: {line}: {cause}", path.display(), index + 1),
            "correct or remove that line",
        )
    };
    toml::from_str::<Config>(&source).map_err(explain)?;
    source.parse().map_err(explain)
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

    /// The user's config alone, for what works outside any repository.
    pub fn of_user() -> Result<Config> {
        Ok(read(&Config::user_path()?)?.try_into()?)
    }

    /// `folder` is the repository's `.crank/`.
    pub fn load(folder: &Path) -> Result<Config> {
        let (user_path, path) = (Config::user_path()?, folder.join(FILE_NAME));
        let (mut table, own) = (read(&user_path)?, read(&path)?);
        // The two are one file where the home folder is itself the repository.
        if own.contains_key("notify") && path != user_path {
            let message = format!("{}: `notify` cannot be set by a repository", path.display());
            return Err(failure(message, format!("move it to {}", user_path.display())));
        }
        overlay(&mut table, own);
        Ok(table.try_into()?)
    }
}
