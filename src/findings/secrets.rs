//! Finds likely secrets that a change adds. No message quotes one.

use std::collections::HashSet;

use super::change::Change;
use super::{hold, paths};
use crate::run::Finding;
use crate::sys::pattern::{Pattern, pattern};
use crate::words::FindingKind::Files;

/// Each pattern sees one whole word.
static TOKENS: [(&str, Pattern); 13] = [
    ("a GitHub token", pattern(r"^(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,})$")),
    ("a GitLab token", pattern(r"^glpat-[\w.-]{20,}$")),
    ("an AWS access key", pattern(r"^(AKIA|ASIA)[A-Z0-9]{16}$")),
    ("a Google key", pattern(r"^(AIza[\w-]{35}|GOCSPX-[\w-]{28})$")),
    ("a Slack token", pattern(r"^(xox[abprs]|xapp)-\d[\w-]{20,}$")),
    ("a Stripe key", pattern(r"^[sr]k_live_[A-Za-z0-9]{20,}$")),
    ("an Anthropic key", pattern(r"^sk-ant-[\w-]{32,}$")),
    ("an OpenAI key", pattern(r"^sk-((proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{40,})$")),
    ("an npm token", pattern(r"^npm_[A-Za-z0-9]{36}$")),
    ("a PyPI token", pattern(r"^pypi-AgE[\w-]{50,}$")),
    ("a Hugging Face token", pattern(r"^hf_[A-Za-z0-9]{34,}$")),
    ("a SendGrid key", pattern(r"^SG\.[\w-]{22}\.[\w-]{43}$")),
    ("a DigitalOcean token", pattern(r"^do[opr]_v1_[a-f0-9]{64}$")),
];
const SHORTEST_TOKEN: usize = 20;

/// Secrets that are known by what stands before them. Each pattern sees the text after its literal start.
static INTRODUCED: [(&str, &str, Pattern); 4] = [
    (
        "a private key",
        "PRIVATE KEY",
        pattern(r"^(?: BLOCK)?-----(?s:[^-]|-[^-]){0,120}?([A-Za-z0-9+/]{40}[^-]{0,200})"),
    ),
    ("an AWS secret key", "secret_access_key", pattern(AWS_SECRET)),
    ("an AWS secret key", "SECRET_ACCESS_KEY", pattern(AWS_SECRET)),
    ("a Slack webhook", "hooks.slack.com/services/", pattern(r"^T\w+/B\w+/(\w{24})")),
];
const AWS_SECRET: &str = r#"^['"]?\s*[=:]\s*['"]?([A-Za-z0-9+/]{40})"#;

static PLACEHOLDER: Pattern =
    pattern(r"(?i)example|placeholder|redacted|dummy|sample|change[_-]?(me|this)|your[_-]|x{5}|0{8}");
static ASSIGNMENT: Pattern = pattern(r#"^\s*(?:export )?([\w./:@-]+)\s*=\s*['"]?([^\s'"<$#{*.][^\s'"]*)"#);
static SECRET_NAME: Pattern = pattern(r"(?i)secret|passw|token|credential|(api|private|access)_?key|_auth$");

const KEY_FILES: &str = "id_rsa id_dsa id_ecdsa id_ed25519 .netrc _netrc .pgpass .git-credentials";

pub fn findings(changes: &[Change]) -> Vec<Finding> {
    let found: Vec<_> = changes.iter().map(added_secrets).collect();
    // What the base had already, if only in another file, is not this change's doing.
    let mut known = HashSet::new();
    if found.iter().any(|secrets| !secrets.is_empty()) {
        known.extend(changes.iter().flat_map(|it| secrets_in(it.old_text(), |_| true)).map(|it| it.value));
    }
    let finding = |(change, secrets): (&Change, Vec<Secret>)| {
        let first = secrets.into_iter().filter(|it| !known.contains(it.value)).min_by_key(|it| it.offset);
        let describe = |secret: Secret| {
            let line = change.new_text()[..secret.offset].matches('\n').count() + 1;
            format!("line {line} adds what looks like {}", secret.what)
        };
        Some(hold(Files, change.path(), first.map(describe).or_else(|| secret_file(change))?))
    };
    changes.iter().zip(found).filter_map(finding).collect()
}

struct Secret<'a> {
    what: &'static str,
    value: &'a str,
    offset: usize,
}

fn added_secrets(change: &Change) -> Vec<Secret<'_>> {
    let old: HashSet<&str> = change.old_text().lines().collect();
    secrets_in(change.new_text(), |line| !old.contains(line))
}

fn secrets_in(text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<Secret<'_>> {
    let mut secrets = Vec::new();
    let mut offset = 0;
    for line in text.split('\n') {
        if line.len() >= SHORTEST_TOKEN && is_wanted(line) {
            secrets.extend(tokens_in(line).map(|(what, value)| Secret { what, value, offset }));
        }
        offset += line.len() + 1;
    }
    for (what, start, rest) in INTRODUCED.iter().filter(|(_, start, _)| text.contains(start)) {
        for (offset, _) in text.match_indices(start) {
            let value = rest.captures(&text[offset + start.len()..]).and_then(|found| found.get(1));
            secrets.extend(value.map(|value| Secret { what, value: value.as_str(), offset }));
        }
    }
    secrets.retain(|secret| !PLACEHOLDER.is_match(secret.value));
    secrets
}

fn tokens_in(line: &str) -> impl Iterator<Item = (&'static str, &str)> {
    let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.'));
    // A shell's `${NAME:-default}` puts a dash before a token, and a sentence puts a dot after it.
    let words = words.map(|word| word.trim_start_matches('-').trim_end_matches('.'));
    words.filter(|word| word.len() >= SHORTEST_TOKEN).filter_map(|word| {
        TOKENS.iter().find(|(_, format)| format.is_match(word)).map(|(what, _)| (*what, word))
    })
}

fn secret_file(change: &Change) -> Option<String> {
    let new = change.new.as_ref().filter(|new| new.size > 0 && !paths::is_fixture(&new.path))?;
    let name = paths::name(&new.path);
    let is_new = change.old.as_ref().is_none_or(|old| paths::name(&old.path) != name);
    if is_new && (paths::is_among(name, KEY_FILES) || paths::is_among(paths::extension(name), "p12 pfx ppk"))
    {
        return Some("it is new, and files of this name hold keys or passwords".into());
    }
    let is_template =
        name.split('.').any(|it| paths::is_among(it, "example sample template dist defaults test ci"));
    let is_env =
        name.split('.').any(|part| part == "env") && (name.starts_with(".env") || name.ends_with(".env"));
    if is_template || !(is_env || paths::is_among(name, ".envrc .npmrc .pypirc")) {
        return None;
    }
    // Any value counts in one person's own settings. Elsewhere its name must say that it is secret.
    let is_private = is_new && is_env && (name == ".env" || name.ends_with(".local"));
    let old: HashSet<&str> = change.old_text().lines().collect();
    let sets_secret = |line: &str| {
        let is_secret = |key: &str, value: &str| {
            (is_private || SECRET_NAME.is_match(key)) && !PLACEHOLDER.is_match(value)
        };
        (is_new || !old.contains(line))
            && ASSIGNMENT.captures(line).is_some_and(|it| is_secret(&it[1], &it[2]))
    };
    let line = new.text().lines().position(sets_secret)? + 1;
    Some(format!("line {line} sets a value, and files of this name hold secrets"))
}
