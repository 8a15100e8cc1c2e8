//! Finds settings that were meant for crank but that it would ignore: a misspelt key, a key hidden by a
//! stray indent, keys outside the frontmatter. To ignore one could run a task too early, or a second time.

use super::field::{Field, indent};
use super::{Priority, Problem, Status, dates, markdown, values};
use crate::words::{Supervision, same_word};

struct Key {
    name: &'static str,
    /// Other names that people use for it, in lower case and without separators.
    aliases: &'static [&'static str],
    /// Whether a value could be meant for this key. `state: closed` could, and `state: Ohio` could not.
    fits: fn(&str) -> bool,
    /// Whether it decides if and when the task runs.
    is_vital: bool,
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| same_word(text, word))
}

// These two leave out most synonyms. A file with `state: ready` or `prio: urgent` is valid, and must stay so.
fn is_status(text: &str) -> bool {
    let elsewhere = ["done", "complete", "completed", "canceled", "blocked", "todo", "true", "yes"];
    Status::ALL.iter().any(|status| same_word(text, status.word())) || is_one_of(text, &elsewhere)
}

fn is_priority(text: &str) -> bool {
    text.parse::<Priority>().is_ok() && !is_one_of(text, &Priority::SYNONYMS.map(|(word, _)| word))
}

fn is_supervision(text: &str) -> bool {
    text.parse::<Supervision>().is_ok() || is_one_of(text, &["true", "false", "yes", "no"])
}

fn is_something(text: &str) -> bool {
    !is_one_of(text, &["", "[]", "none", "nothing", "n/a"])
}

const fn key(name: &'static str, aliases: &'static [&'static str], fits: fn(&str) -> bool) -> Key {
    Key { name, aliases, fits, is_vital: false }
}

const fn vital(name: &'static str, aliases: &'static [&'static str], fits: fn(&str) -> bool) -> Key {
    Key { name, aliases, fits, is_vital: true }
}

const KEYS: [Key; 13] = [
    vital("status", &["state", "done", "completed", "closed", "cancelled", "canceled", "draft"], is_status),
    vital("supervision", &["supervised", "unsupervised", "mode"], is_supervision),
    vital("autopilot", &[], is_supervision),
    vital("priority", &["prio", "pri"], is_priority),
    vital("depends_on", &["depends", "deps", "dependency", "dependencies", "blockedby"], is_something),
    key("title", &[], is_something),
    key("created", &[], |text| dates::read(text).is_ok()),
    key("labels", &[], is_something),
    key("touches", &["touch"], |text| is_something(text) && dates::read(text).is_err()),
    key("coding_agent", &[], |text| is_one_of(text, &["claude", "codex", "opencode", "gemini"])),
    key("model", &[], is_something),
    key("check", &["chek", "checks"], is_something),
    key("run", &[], is_something),
];

fn known(key: &str) -> Option<&'static Key> {
    KEYS.iter().find(|known| same_word(key, known.name))
}

/// Returns whether crank reads this key.
pub fn is_known(key: &str) -> bool {
    known(key).is_some()
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_misspelling(typed: &str, name: &str) -> bool {
    if typed.len().abs_diff(name.len()) > 2 {
        return false;
    }
    let typos = strsim::osa_distance(typed, name);
    match name.len() {
        // Real words such as `mode` and `tile` are one letter from a short key, so only a swap counts.
        ..=5 => typos == 0 || (typos == 1 && strsim::levenshtein(typed, name) == 2),
        6..=8 => typos <= 1,
        _ => typos <= 2,
    }
}

/// Refuses an unknown key that looks like a known one and holds a value for it.
pub fn near_misses(fields: &[Field]) -> Result<(), Problem> {
    let absent = KEYS.map(|key| !fields.iter().any(|field| same_word(field.key, key.name)));
    for field in fields.iter().filter(|field| !is_known(field.key)) {
        let typed = letters(field.key);
        let fits = |key: &Key| match field.text() {
            Ok(text) => text.is_some_and(|text| (key.fits)(&text)),
            Err(_) => (key.fits)("a list"),
        };
        let meant = KEYS.iter().zip(absent).find(|&(key, is_absent)| {
            let misspelt = (is_absent || key.is_vital) && is_misspelling(&typed, &letters(key.name));
            (misspelt || (is_absent && key.aliases.contains(&typed.as_str()))) && fits(key)
        });
        if let Some((key, _)) = meant {
            let name = if key.name == "autopilot" { "supervision" } else { key.name };
            return Err(field.problem(format!(
                "crank does not read `{}`; write `{name}`, or rename the key if it is your own",
                field.key
            )));
        }
    }
    Ok(())
}

/// Refuses a synonym of `supervision` that contradicts it, in a task that is marked unsupervised.
pub fn second_supervision(fields: &[Field]) -> Result<(), Problem> {
    let disagrees = |field: &&Field| {
        let text = field.text().unwrap_or_else(|_| Some("a list".to_owned()));
        text.is_some_and(|text| match letters(field.key).as_str() {
            "supervised" => !is_one_of(&text, &["false", "no", "unsupervised"]),
            "unsupervised" => !is_one_of(&text, &["true", "yes", "unsupervised"]),
            "mode" => is_one_of(&text, &["supervised"]),
            _ => false,
        })
    };
    let Some(field) = fields.iter().find(disagrees) else { return Ok(()) };
    Err(field.problem(format!("`{}` disagrees with `supervision`; keep only `supervision`", field.key)))
}

/// Refuses a known key that a stray indent has made part of the field above. A nested map may use any key.
pub fn hidden_key(field: &Field) -> Result<(), Problem> {
    let Some(margin) = field.content_below().next().map(|(_, line)| indent(line)) else { return Ok(()) };
    let inline = values::split_comment(field.inline).0.trim();
    let is_list = field.is_block_list();
    let is_text_block = values::is_block_scalar(inline);
    let mut in_plain_item = false;
    for (index, line) in field.content_below() {
        if let Some(item) = line.trim_start().strip_prefix('-') {
            in_plain_item = !item.trim().is_empty() && !item.contains([':', '|', '>', '{']);
            continue;
        }
        let Some(key) = line.split_once(':').and_then(|(key, _)| known(key)) else { continue };
        let is_hidden = match inline {
            _ if is_list => indent(line) <= margin || in_plain_item,
            _ if is_text_block => indent(line) < margin,
            "" => indent(line) < margin || is_known(field.key),
            _ => !values::is_left_open(inline),
        };
        if is_hidden {
            let cause = format!("`{}` is indented, which makes it part of `{}`", key.name, field.key);
            return Err(Problem::at(index, format!("{cause}; remove the indent")));
        }
    }
    Ok(())
}

/// Finds a known key and its value in any markup: `status = "open"`, `- **Status:** open`.
fn setting(line: &str) -> Option<(&'static Key, &str)> {
    let is_markup = |c: char| c.is_whitespace() || "*_`\"',{\\\u{feff}".contains(c);
    let (key, value) = line.split_once([':', '='])?;
    Some((known(key.trim_matches(is_markup).trim_start_matches("- **"))?, value.trim_matches(is_markup)))
}

/// Matches `---`, `+++`, and what autocorrect or a typo makes of them.
fn is_like_a_fence(line: &str) -> bool {
    let line = line.trim().trim_start_matches('\u{feff}');
    line.starts_with("--") || line.starts_with(['—', '–']) || line == "+++"
}

/// Refuses settings in a text that has no frontmatter.
pub fn stray_settings(text: &str) -> Result<(), Problem> {
    let Some(first) = markdown::scan(text).find(|line| !line.text.trim().is_empty()) else { return Ok(()) };
    if first.text.trim() == "+++" {
        let cause = "this is TOML; write `key: value` lines between two `---` lines";
        return Err(Problem::at(first.index, cause));
    }
    // Frontmatter would be at the top, even in a code fence, or just below something like `---`.
    let mut at_top = true;
    let mut below_fence = false;
    for line in markdown::scan(text).skip(first.index) {
        at_top = at_top && !line.text.trim().is_empty() && markdown::heading(line.text).is_none();
        below_fence = is_like_a_fence(line.text) || (below_fence && line.text.contains(':'));
        if !line.is_prose && !at_top {
            continue;
        }
        let Some((key, value)) = setting(line.text) else { continue };
        let as_in_frontmatter = (at_top || below_fence) && line.text.trim_start().starts_with(key.name);
        if as_in_frontmatter || (key.is_vital && (key.fits)(values::split_comment(value).0)) {
            let fix = "put it between two `---` lines at the very top of the file";
            return Err(Problem::at(line.index, format!("`{}` is outside any frontmatter; {fix}", key.name)));
        }
    }
    Ok(())
}

/// Returns whether the line starts with one of crank's keys, spelled exactly.
pub fn starts_with_key(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| KEYS.iter().any(|known| known.name == key))
}
