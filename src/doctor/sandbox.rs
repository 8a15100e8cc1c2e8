//! Tries the sandbox of `[sandbox]`, and checks it for settings that would fail every task or undo it.

use std::path::Path;

use anyhow::Result;

use super::findings::{Findings, Health};
use crate::config::{Config, Network};
use crate::runner::sandbox::{self, Access};
use crate::sys::text;

const CHECK: &str = "sandbox";

/// Returns whether commands can run, as they always can without a sandbox.
pub fn examine(findings: &mut Findings, checkout: &Path, config: &Config) -> Result<bool> {
    let settings = &config.sandbox;
    if !settings.enabled {
        return Ok(true);
    }
    if let Err(error) = sandbox::probe(settings) {
        findings.add_result(CHECK, Err(error));
        return Ok(false);
    }
    let mut warnings = Vec::new();
    if let Some(wrapper) = settings.command.first() {
        let detail =
            format!("{wrapper} runs commands; its own settings apply, not `network`, `read` and `write`");
        findings.add(CHECK, Health::Ok, detail);
    } else {
        findings.add(
            CHECK,
            Health::Ok,
            format!("bubblewrap works, with `network = \"{}\"`", settings.network),
        );
        warnings = gaps(checkout, config)?;
    }
    if settings.is_overruled {
        let path = Config::user_path()?;
        warnings
            .push(format!("the repository asks for a looser sandbox, but {} overrides that", path.display()));
    }
    for warning in warnings {
        findings.add(CHECK, Health::Warn, warning);
    }
    Ok(true)
}

fn gaps(checkout: &Path, config: &Config) -> Result<Vec<String>> {
    let settings = &config.sandbox;
    let mounts = sandbox::mounts(settings)?;
    let mut warnings = Vec::new();
    let mut warn_of = |paths: Vec<String>, problem: &str, fix: &str| {
        if !paths.is_empty() {
            warnings.push(format!("{problem} {}; {fix}", text::abbreviate_list(&paths)));
        }
    };
    let scripts = [&config.setup, &config.check].map(|it| it.as_deref().unwrap_or_default()).join("\n");
    let fix = "add the directories that the tool needs to `sandbox.read`";
    let mut hidden = sandbox::hidden_programs(&scripts, &mounts);
    // What is on `PATH` in the main checkout is taken from the worktree.
    hidden.retain(|path| !Path::new(path).starts_with(checkout));
    warn_of(hidden, "it hides", fix);

    let mut missing = settings.read.clone();
    missing.retain(|entry| !sandbox::expand("read", entry).is_ok_and(|path| path.exists()));
    warn_of(missing, "`sandbox.read` lists the missing path", "fix or remove that entry");

    let path = std::env::var_os("PATH").unwrap_or_default();
    let writable = std::env::split_paths(&path).filter(|dir| mounts.access(dir) == Some(Access::Write));
    let writable = writable.map(|dir| dir.display().to_string()).collect();
    warn_of(writable, "a check can replace your programs in", "narrow `sandbox.write` to the caches");

    if config.services.is_some() && settings.network != Network::All {
        warnings.push(
            "the check cannot reach `services` over the network; set `sandbox.network = \"all\"`".into(),
        );
    }
    Ok(warnings)
}
