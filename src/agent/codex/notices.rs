//! Settings that keep Codex's offers from stopping a run. They last for one start, and change no model.

use std::time::Duration;

use serde_json::Value;

use super::{Launcher, string, user_config};
use crate::sys::process;

const CATALOG_TIMEOUT: Duration = Duration::from_secs(15);

pub fn settings(launcher: &Launcher, model: Option<&str>) -> Vec<String> {
    let mut settings = vec![
        "check_for_update_on_startup=false".to_owned(),
        "notice.hide_rate_limit_model_nudge=true".to_owned(),
    ];
    // Only a chosen model can be out of date.
    if model.is_some() || user_config().is_some_and(|config| config.contains_key("model")) {
        settings.extend(catalog(launcher).as_ref().and_then(upgrades_as_seen));
    }
    settings
}

/// Asks Codex for its models. If that fails, the offer appears and raises an alert.
fn catalog(launcher: &Launcher) -> Option<Value> {
    let mut command = process::command(&launcher.program);
    command.args(&launcher.args).args(["debug", "models"]);
    serde_json::from_slice(&process::capture(command, b"", CATALOG_TIMEOUT).ok()?.stdout).ok()
}

/// No setting hides every offer of a newer model, so this marks each pair of old and new as seen.
fn upgrades_as_seen(catalog: &Value) -> Option<String> {
    let pair = |model: &Value| {
        Some(format!("{}={}", string(model["slug"].as_str()?), string(model["upgrade"]["model"].as_str()?)))
    };
    let pairs: Vec<String> = catalog["models"].as_array()?.iter().filter_map(pair).collect();
    Some(format!("notice.model_migrations={{{}}}", pairs.join(",")))
}
