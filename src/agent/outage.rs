//! Tells an outage from other errors, and finds an agent's own retries on its screen.

use regex_lite::Regex;

use super::limit_reset;
use crate::run::agent_event::AgentEvent;
use crate::sys::pattern::{Pattern, pattern};
use crate::sys::text;

/// What servers and network libraries say when the fault is theirs. A bare number could be anything.
static SIGNS: Pattern = pattern(concat!(
    r"(?i)overloaded|high demand|at capacity|no capacity|service unavailable|bad gateway|gateway time-?out",
    r"|internal (server )?error|server.error|(status|code|error|http)\W{1,6}5\d\d\b|^5\d\d\b",
    r"|fetch failed|timed out|stream disconnected|error sending request|(cannot|unable to) connect",
    r"|connection (error|failed|refused|dropped|reset)|\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT)\b",
));
static LIMIT_SIGNS: Pattern = pattern(r"(?i)^4(02|29)\b|(rate|usage).limit|quota");
static LOGIN_SIGNS: Pattern = pattern(r"(?i)^401\b|authentication|unauthorized|/login");
/// An agent's status line is among this many lines at the foot of its screen.
const STATUS_LINES: usize = 12;
const MAX_ERROR_COLUMNS: usize = 200;

/// Returns whether an error of the agent's own is a server error, an overload or a lost network.
pub fn is_named_by(error: &str) -> bool {
    SIGNS.is_match(error)
}

/// Returns an error as one short line.
pub fn brief(error: &str) -> String {
    text::truncate(&error.split_whitespace().collect::<Vec<_>>().join(" "), MAX_ERROR_COLUMNS)
}

pub fn down(error: &str) -> AgentEvent {
    AgentEvent::Down { error: brief(error) }
}

/// Tells from its words alone why a turn has failed, for an agent that passes on its provider's error.
pub fn failed_turn(error: &str) -> AgentEvent {
    if LIMIT_SIGNS.is_match(error) {
        AgentEvent::Limited { until: limit_reset::time_in(error) }
    } else if LOGIN_SIGNS.is_match(error) {
        AgentEvent::LoggedOut { said: brief(error) }
    } else if is_named_by(error) {
        down(error)
    } else {
        AgentEvent::TurnEnded { said: brief(error), in_background: false }
    }
}

/// Finds a status line that shows a retry. The first group of `pattern` is what it says of the error.
/// It must begin at the left edge, where a command's output never does.
pub fn retry_on(screen: &str, pattern: &Regex) -> Option<AgentEvent> {
    let lines = screen.lines().rev().filter(|line| !line.trim().is_empty());
    let found = lines.take(STATUS_LINES).find_map(|line| pattern.captures(line))?;
    Some(AgentEvent::Retrying { error: brief(found.get(1)?.as_str()), at: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_faults_of_a_server_or_a_network_are_outages() {
        let rows = [
            ("API Error: Repeated 529 Overloaded errors", true),
            ("unexpected status 502", true),
            (r#"{"error":{"code":503,"status":"UNAVAILABLE"}}"#, true),
            ("exception TypeError: fetch failed sending request", true),
            ("stream disconnected before completion", true),
            ("getaddrinfo ENOTFOUND example.invalid", true),
            ("API Error: 400 prompt is too long: 512 tokens over", false),
            ("unexpected status 404 Not Found", false),
            ("The model `big-500` does not exist", false),
        ];
        for (error, expected) in rows {
            assert_eq!(is_named_by(error), expected, "{error}");
        }
    }

    #[test]
    fn a_failed_turn_is_told_from_its_words() {
        assert_eq!(failed_turn("429 Usage limit reached."), AgentEvent::Limited { until: None });
        assert_eq!(failed_turn("Last error: 529\n Overloaded"), down("Last error: 529 Overloaded"));
        assert!(matches!(failed_turn("401 invalid x-api-key"), AgentEvent::LoggedOut { .. }));
        assert!(matches!(failed_turn("400 prompt is too long"), AgentEvent::TurnEnded { .. }));
    }

    #[test]
    fn a_retry_counts_only_at_the_foot_of_the_screen() {
        let pattern = Regex::new("(.+), retrying").unwrap();
        let screen = |below: usize| format!("529, retrying\n{}", "line\n\n".repeat(below));
        assert_eq!(
            retry_on(&screen(5), &pattern),
            Some(AgentEvent::Retrying { error: "529".into(), at: None })
        );
        assert_eq!(retry_on(&screen(STATUS_LINES), &pattern), None);
    }
}
