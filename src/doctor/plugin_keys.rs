//! The tmux plugin's keys, as the server has them now.

use anyhow::Result;

use crate::sys::tmux::Tmux;
use crate::words;

/// Set by crank.tmux, and named by each of its bindings.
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

    fn default_key(self) -> &'static str {
        match self {
            Action::Pick => "T",
            Action::New => "N",
            Action::Alerts => "A",
            Action::Dash => "G",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Bound(String),
    Off,
    /// The default key was bound already.
    LeftAlone(&'static str),
    /// tmux does not know the option's key, or something has bound it since.
    Lost(String),
}

#[derive(Debug)]
pub enum Plugin {
    NoServer,
    NotLoaded,
    Loaded(Vec<(Action, Key)>),
}

/// `bindings` is the output of `list-keys`; `chosen` is the action's option.
fn key_of(action: Action, chosen: &str, bindings: &str) -> Key {
    let is_its = |line: &&str| line.contains(RUN_OPTION) && line.contains(&format!(" key {action} "));
    let bound = bindings.lines().find(is_its);
    match (bound.and_then(|line| line.split_whitespace().skip_while(|word| *word != "prefix").nth(1)), chosen)
    {
        (Some(key), _) => Key::Bound(key.to_owned()),
        (None, "off") => Key::Off,
        (None, "") => Key::LeftAlone(action.default_key()),
        (None, key) => Key::Lost(key.to_owned()),
    }
}

/// For the server that plain `tmux` would reach.
pub fn load() -> Result<Plugin> {
    let tmux = Tmux::default();
    let option = |name: &str| tmux.run(&["show-options", "-gqv", name]);
    match option(RUN_OPTION) {
        Err(_) => return Ok(Plugin::NoServer),
        Ok(run) if run.is_empty() => return Ok(Plugin::NotLoaded),
        Ok(_) => {}
    }
    // It fails when no key at all is bound.
    let bindings = tmux.run(&["list-keys", "-T", "prefix"]).unwrap_or_default();
    let key = |&action: &Action| Ok((action, key_of(action, &option(&action.option())?, &bindings)));
    Ok(Plugin::Loaded(Action::ALL.iter().map(key).collect::<Result<_>>()?))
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
