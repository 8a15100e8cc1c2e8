//! Infers what it can about a loop without asking. It only reads files and lists tmux sessions.

mod docs;
mod documented_command;
mod rules;
mod signals;
mod start;

use anyhow::Result;

use self::docs::Docs;
pub use self::{
    rules::Rules,
    start::{MINUTES_EACH, Start},
};
use super::locate::{Folder, RUN_LOG};
use super::{answers::PartialAnswers, markdown::Quote, signal::Signal};
use crate::agent::BUILT_IN;
use crate::config::Config;
use crate::sys::{files, tmux::Tmux};

/// What is running, installed and configured here.
#[derive(Default)]
pub struct Machine {
    sessions: Vec<String>,
    has_runner: bool,
    installed_agent: Option<&'static str>,
    configured_agent: Option<String>,
    /// The configured agent's own `command`, if it has one.
    custom_agent: Vec<String>,
}

impl Machine {
    pub fn observe(config: &Config) -> Machine {
        // A runbook can be written where tmux is not installed.
        let sessions = Tmux::default().rows(&["list-sessions"], ["session_name"]).unwrap_or_default();
        let is_installed = |program: &&str| which::which(program).is_ok();
        // An override of a built-in agent starts its TUI, which never ends by itself.
        let custom = config.agent.as_deref().filter(|name| !BUILT_IN.contains(name));
        let settings = custom.and_then(|name| config.agents.get(name));
        Machine {
            sessions: sessions.into_iter().map(|[name]| name).collect(),
            has_runner: is_installed(&"rl"),
            installed_agent: BUILT_IN.into_iter().find(is_installed),
            configured_agent: config.agent.clone(),
            custom_agent: settings.map(|settings| settings.command.clone()).unwrap_or_default(),
        }
    }
}

pub struct LoopFacts {
    pub folder: Folder,
    pub session: String,
    /// File names in the loop's directory.
    pub state_files: Vec<String>,
    pub signals: Vec<Signal>,
    pub start: Start,
    pub rules: Rules,
    pub conventions: Vec<Quote>,
    /// What the loop itself is told never to touch.
    pub forbidden: Vec<String>,
    pub known: PartialAnswers,
}

/// Makes a name safe for a session: tmux changes `.` and `:`, and interprets `#` and `$`.
fn session_word(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

/// Finds the running session whose name contains the loop's, unless it fits another loop better.
fn running_session<'a>(name: &str, other_loops: &[String], sessions: &'a [String]) -> Option<&'a String> {
    let parts = |name: &str| format!("-{}-", session_word(name).to_lowercase().replace('_', "-"));
    let fits = |session: &&String| {
        let has = |name: &str| parts(session).contains(&parts(name));
        let is_cranks = session.starts_with("crank-") && !name.starts_with("crank");
        has(name) && !is_cranks && !other_loops.iter().any(|other| other.len() > name.len() && has(other))
    };
    let usual = parts(&format!("{name}-loop"));
    sessions.iter().filter(fits).min_by_key(|session| (parts(session) != usual, session.len()))
}

/// Returns the session that a command such as `tmux new -s NAME …` creates for itself.
pub fn own_session(command: &str) -> Option<&str> {
    let new_session = pattern!(r#"(?m)^tmux new(?:-session)? [^'"]*?-[A-Za-z]*s ['"]?([\w-]+)"#);
    Some(new_session.captures(command)?.get(1)?.as_str())
}

fn state_files(folder: &Folder, docs: &Docs) -> Result<Vec<String>> {
    let usual = pattern!(concat!(
        r"(?i)(^|[-_.])(state|status|backlog|index|frontier|progress|todo|plan|queue|journal|ledger|checkpoint|",
        r"findings|hypotheses|results|notes|history|metrics|scores?|logs?)([-_.]|$)"
    ));
    let is_no_state =
        pattern!(r"(?i)^(prompt|readme|supervisor|agents|claude)\.md$|\.(sh|py|rs|js|ts|bak|swp)$|~$");
    let is_named =
        |name: &str| name.contains('.') && docs.own.iter().any(|each| each.with_context().contains(name));
    let mut names = files::names_in(&folder.path(""))?;
    names.retain(|name| !is_no_state.is_match(name) && (usual.is_match(name) || is_named(name)));
    // An index is often in a subdirectory, beside what it lists.
    let indices = files::names_in(&folder.path(""))?.into_iter().map(|dir| format!("{dir}/INDEX.md"));
    names.extend(indices.filter(|index| folder.path(index).is_file()));
    names.sort_by_key(|name| name != RUN_LOG);
    Ok(names)
}

pub fn facts(folder: &Folder, machine: &Machine) -> Result<LoopFacts> {
    let docs = Docs::read(folder)?;
    let signals = signals::declared(&docs);
    let start = start::infer(&docs, folder, &signals, machine);
    let own = match &start {
        Start::Given { command, .. } => own_session(&command.text).map(str::to_owned),
        _ => None,
    };
    let session = own.or_else(|| running_session(&folder.name, &docs.others, &machine.sessions).cloned());
    let rules = Rules::of(&docs);
    let mut state_files = state_files(folder, &docs)?;
    state_files.retain(|name| signals.iter().all(|signal| signal.name.rsplit('/').next() != Some(name)));
    // A rule that the loop's agent must not edit its prompt does not apply to the supervisor.
    let mut forbidden: Vec<_> =
        rules.scope.iter().flat_map(|quote| rules::forbidden_paths(&quote.text)).collect();
    forbidden.retain(|path| !path.ends_with(super::locate::PROMPT));
    Ok(LoopFacts {
        folder: folder.clone(),
        session: session.unwrap_or_else(|| format!("{}-loop", session_word(&folder.name))),
        state_files,
        signals,
        start,
        rules,
        conventions: rules::conventions(&docs),
        forbidden,
        known: rules::known_answers(&docs),
    })
}

/// Returns the project's terms and conventions, for a runbook that is not about a loop.
pub fn conventions(folder: &Folder) -> Result<Vec<Quote>> {
    Ok(rules::conventions(&Docs::read(folder)?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_session_matches_by_whole_words_and_belongs_to_the_loop_it_fits_best() {
        for (name, sessions, expected) in [
            ("port", &["main", "port"][..], Some("port")),
            ("port", &["port", "port-loop"], Some("port-loop")),
            ("port", &["night_port"], Some("night_port")),
            ("v1.2", &["v1_2"], Some("v1_2")),
            ("port", &["import", "port-v2-loop", "crank-port"], None),
        ] {
            let sessions: Vec<_> = sessions.iter().map(|name| name.to_string()).collect();
            let found = super::running_session(name, &["port-v2".to_owned()], &sessions);
            assert_eq!(found.map(String::as_str), expected, "{sessions:?}");
        }
    }
}
