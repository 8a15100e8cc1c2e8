//! Which agent does a task: a pure choice, made alike for a claim, an attempt, `why` and the dry run.

use super::BUILT_IN;
use crate::config::Config;
use crate::run::Role;
use crate::store::flags::UsageLimit;
use crate::task::Task;

#[derive(Debug, PartialEq, Eq)]
pub enum Selection<'a> {
    /// The task has a `run:` command.
    OwnCommand,
    NoneInstalled,
    Agent {
        name: &'a str,
        model: Option<&'a str>,
        /// What the task has to wait out: of the limits on the agents that could do it, the first to end.
        limit: Option<&'a UsageLimit>,
    },
}

/// Returns the config's agent, else the first built-in one that is installed, else the only one described.
pub fn default_name(config: &Config, is_installed: impl Fn(&str) -> bool) -> Option<&str> {
    let described: Vec<&str> = config.agents.keys().map(String::as_str).collect();
    let only = if let [only] = described[..] { Some(only) } else { None };
    config.agent.as_deref().or_else(|| BUILT_IN.into_iter().find(|name| is_installed(name))).or(only)
}

/// `chosen` is the agent that a person has chosen for the run. `limits` are those in force.
/// `can_take_over` says whether an agent of `fallback` can run here, with the task's permissions.
pub fn select<'a>(
    config: &'a Config,
    task: &'a Task,
    chosen: Option<&'a str>,
    role: Role,
    limits: &'a [UsageLimit],
    is_installed: impl Fn(&str) -> bool,
    can_take_over: impl Fn(&str) -> bool,
) -> Selection<'a> {
    if task.run.is_some() {
        return Selection::OwnCommand;
    }
    let (chosen, model) = match config.review.as_ref().filter(|_| role == Role::Review) {
        Some(reviewer) => (reviewer.agent.as_deref().or(chosen), reviewer.model.as_deref()),
        None => (chosen, task.model.as_deref()),
    };
    let named = chosen.or(super::named_in(config, task));
    let Some(name) = named.or_else(|| default_name(config, is_installed)) else {
        return Selection::NoneInstalled;
    };
    let limit_of = |name: &str| limits.iter().find(|limit| limit.agent == name);
    let mut limit = limit_of(name);
    if named.is_some() || limit.is_none() {
        return Selection::Agent { name, model, limit };
    }
    for other in config.fallback.iter().filter(|other| can_take_over(other)) {
        match limit_of(other) {
            // A model's name means something only to the agent for which it was written.
            None => return Selection::Agent { name: other, model: None, limit: None },
            Some(its_limit) => limit = limit.into_iter().chain([its_limit]).min_by_key(|limit| limit.until),
        }
    }
    Selection::Agent { name, model, limit }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::clock::Time;

    #[test]
    fn the_run_comes_before_the_task_and_the_task_before_the_config() {
        let limits = [UsageLimit { agent: "codex".into(), ..UsageLimit::default() }];
        let agent = |name, model, limit| Selection::Agent { name, model, limit };
        // The config, the task's key, the run's agent, and what is installed.
        let rows = [
            ("agent = 'a'", "run: make", Some("c"), "", Selection::OwnCommand),
            ("agent = 'a'", "coding_agent: b", Some("c"), "", agent("c", None, None)),
            ("agent = 'a'", "coding_agent: b", None, "", agent("b", None, None)),
            ("agent = 'a'", "agent: Gemini", None, "", agent("gemini", None, None)),
            ("agent = 'a'\nagents.own.command = ['sh']", "agent: own", None, "", agent("own", None, None)),
            ("agent = 'a'", "agent: gemini\ncoding_agent: b", None, "", agent("b", None, None)),
            ("agent = 'a'", "agent: 007", None, "", agent("a", None, None)),
            ("agent = 'a'", "model: m", None, "claude", agent("a", Some("m"), None)),
            ("", "", None, "gemini codex", agent("codex", None, limits.first())),
            ("agents.own.command = ['sh']", "", None, "", agent("own", None, None)),
            ("", "", None, "", Selection::NoneInstalled),
        ];
        for (config, key, chosen, installed, expected) in rows {
            let config = toml::from_str(config).unwrap();
            let task = crate::task::parse("t", format!("---\ntitle: t\n{key}\n---\n").as_bytes()).unwrap();
            assert_eq!(
                select(
                    &config,
                    &task,
                    chosen,
                    Role::Author,
                    &limits,
                    |name| installed.contains(name),
                    |_| true
                ),
                expected
            );
        }
    }

    #[test]
    fn fallback_table() {
        // More config, the task's key, the run's agent, and who is limited, first to end first.
        // Then the agent, its model, and whose limit the task waits for.
        let rows = [
            ("", "model: m", None, "", ("a", Some("m"), None)),
            ("", "model: m", None, "b", ("a", Some("m"), None)),
            ("", "model: m", None, "a", ("b", None, None)),
            ("", "", None, "a b", ("c", None, None)),
            ("", "model: m", None, "c a b", ("a", Some("m"), Some("c"))),
            ("", "coding_agent: a", None, "a", ("a", None, Some("a"))),
            ("", "", Some("a"), "a", ("a", None, Some("a"))),
            ("review.model = 'big'", "", None, "a", ("b", None, None)),
            ("review.agent = 'a'", "", None, "a", ("a", None, Some("a"))),
        ];
        for (more, key, chosen, limited, expected) in rows {
            let config: Config =
                toml::from_str(&format!("agent = 'a'\nfallback = ['a', 'missing', 'b', 'c']\n{more}"))
                    .unwrap();
            let task = crate::task::parse("t", format!("---\ntitle: t\n{key}\n---\n").as_bytes()).unwrap();
            let limit = |(agent, at): (&str, i64)| UsageLimit {
                agent: agent.into(),
                until: Time(at),
                ..UsageLimit::default()
            };
            let limits: Vec<_> = limited.split_whitespace().zip(0..).map(limit).collect();
            let role = if config.review.is_some() { Role::Review } else { Role::Author };
            let selection = select(&config, &task, chosen, role, &limits, |_| true, |name| name != "missing");
            let Selection::Agent { name, model, limit } = selection else { panic!("{selection:?}") };
            assert_eq!((name, model, limit.map(|limit| &*limit.agent)), expected, "{more} {key} {limited}");
        }
    }

    #[test]
    fn a_reviewer_never_gets_the_tasks_model() {
        let task = crate::task::parse("t", b"---\ncoding_agent: a\nmodel: m\n---\n").unwrap();
        for (config, name, model) in
            [("[review]", "a", None), ("review = {agent = 'r', model = 'big'}", "r", Some("big"))]
        {
            let config = toml::from_str(config).unwrap();
            assert_eq!(
                select(&config, &task, None, Role::Review, &[], |_| true, |_| true),
                Selection::Agent { name, model, limit: None }
            );
        }
    }
}
