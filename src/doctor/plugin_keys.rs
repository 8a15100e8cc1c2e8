//! Checks which of the tmux plugin's keys the server has bound.

use anyhow::Result;

use super::findings::{Findings, Health};
use crate::sys::tmux::Tmux;
use crate::words;

/// crank.tmux sets this option, and each of its bindings names it.
const RUN_OPTION: &str = "@crank-run";

words! {
    /// What a key does.
    Action, "action" {
        Pick = "pick",
        New = "new",
        Alerts = "alerts",
        Dash = "dash",
    }
}

impl Action {
    pub fn option(self) -> String {
        format!("@crank-{self}-key")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Key {
    Bound(String),
    Off,
    /// The default key was bound already.
    LeftAlone(&'static str),
    /// tmux does not know the option's key, or something has bound it since.
    Lost(String),
}

/// Finds an action's key in `bindings`, the output of `list-keys`. `chosen` is the value of its option.
fn key_of(action: Action, chosen: &str, bindings: &str) -> Key {
    let runs_action = |line: &&str| line.contains(RUN_OPTION) && line.contains(&format!(" key {action} "));
    let binding = bindings.lines().find(runs_action).unwrap_or_default();
    match (binding.split_whitespace().skip_while(|word| *word != "prefix").nth(1), chosen) {
        (Some(key), _) => Key::Bound(key.to_owned()),
        (None, "off") => Key::Off,
        (None, "") => Key::LeftAlone(match action {
            Action::Pick => "T",
            Action::New => "N",
            Action::Alerts => "A",
            Action::Dash => "G",
        }),
        (None, key) => Key::Lost(key.to_owned()),
    }
}

/// Asks the server that plain `tmux` would reach. The plugin is optional, so its absence is no problem.
pub(super) fn examine(findings: &mut Findings) -> Result<()> {
    let tmux = Tmux::default();
    let option = |name: &str| tmux.run(&["show-options", "-gqv", name]);
    let mut summary = "loaded".to_owned();
    let mut warnings = Vec::new();
    match option(RUN_OPTION).as_deref() {
        Err(_) => summary = "no tmux server is running".to_owned(),
        Ok("") => summary = "the plugin is not loaded, so crank has no keys; see tpm-install.md".to_owned(),
        Ok(_) => {
            // This fails when no key at all is bound.
            let bindings = tmux.run(&["list-keys", "-T", "prefix"]).unwrap_or_default();
            for &action in Action::ALL {
                let fix = format!("choose another {action} key with `set -g {} KEY`", action.option());
                let mut warn = |problem: String| warnings.push(format!("{problem}; {fix}"));
                match key_of(action, &option(&action.option())?, &bindings) {
                    Key::Bound(it) => summary += &format!("; prefix {it}: {action}"),
                    Key::Off => {}
                    Key::LeftAlone(it) => warn(format!(
                        "prefix {it} is already bound to something else, so crank left it alone"
                    )),
                    Key::Lost(it) => {
                        warn(format!("`{it}` is not a valid key, or something else has rebound it"))
                    }
                }
            }
        }
    }
    findings.add("plugin", Health::Ok, summary);
    for warning in warnings {
        findings.add("plugin", Health::Warn, warning);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_judged_by_its_binding_and_then_by_its_option() {
        let bindings = "bind-key -r -T prefix N next-window\n\
            bind-key    -T prefix M-t run-shell -b \"#{@crank-run} --bin-dir= key pick #{pane_id}\"";
        for (action, chosen, key) in [
            (Action::Pick, "M-t", Key::Bound("M-t".into())),
            (Action::New, "", Key::LeftAlone("N")),
            (Action::Alerts, "off", Key::Off),
            (Action::Dash, "Nonsense", Key::Lost("Nonsense".into())),
        ] {
            assert_eq!(key_of(action, chosen, bindings), key);
        }
    }
}
