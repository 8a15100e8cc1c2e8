//! Sanitises and shortens text for a terminal, and derives safe names from it.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

fn is_unsafe(c: char) -> bool {
    // The two ranges are bidirectional overrides, which reorder what is shown.
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Tests for printable ASCII, as most text is. With no early exit, the compiler tests many bytes at once.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'))
}

/// Returns `text` as one line with no control characters.
pub fn sanitize_line(text: &str) -> Cow<'_, str> {
    if is_plain(text) || !text.contains(is_unsafe) {
        return text.into();
    }
    sanitize(text).replace(['\n', '\t'], " ").into()
}

/// Keeps line breaks and tabs, and shows every other control character as `�`.
pub fn sanitize(text: &str) -> String {
    let shown = |c| if is_unsafe(c) && c != '\n' && c != '\t' { '\u{fffd}' } else { c };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

/// Converts a program's terminal output to plain text, without colours and overwritten progress lines.
pub fn from_terminal(output: &[u8]) -> String {
    let mut plain = String::new();
    for line in String::from_utf8_lossy(output).lines() {
        let last_drawn = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        plain += &strip_ansi_escapes::strip_str(last_drawn.replace('\t', "    "));
        plain.push('\n');
    }
    sanitize(&plain)
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

pub fn width(text: &str) -> usize {
    if is_plain(text) { text.len() } else { UnicodeWidthStr::width(text) }
}

/// Returns one sanitised line of at most `columns`, which ends in `…` if it was cut.
pub fn truncate(text: &str, columns: usize) -> String {
    let text = sanitize_line(text);
    if width(&text) <= columns {
        return text.into_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    let start: String = text.chars().take_while(fits).collect();
    if columns > 0 { start + "…" } else { start }
}

/// Formats a count: `1 task`, `2 tasks`.
pub fn pluralize(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Lists the first few of `names`, and says how many more there are.
pub fn abbreviate_list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = names.iter().take(SHOWN).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Quotes `word` for a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(Cow::into_owned).unwrap_or_default()
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The most that a note, a question, an answer or a commit message may hold. Each goes into prompts and records.
const MAX_NOTE_BYTES: usize = 64 * 1024;

/// Refuses such a text if it is too long. `what` names it.
pub fn require_short(what: &str, text: &str) -> anyhow::Result<()> {
    if text.len() <= MAX_NOTE_BYTES {
        return Ok(());
    }
    let message = format!(
        "the {what} has {} KiB, and the limit is {}",
        text.len().div_ceil(1024),
        MAX_NOTE_BYTES / 1024
    );
    Err(crate::error::usage(message, "shorten it, or put the rest in a file and mention its path"))
}

/// Identifies one exact text. It is stored, so the way it is computed must stay.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Fingerprint {
        Fingerprint(sha256_hex(bytes)[..20].to_owned())
    }
}

/// Returns `name` if it is safe as a file, ref and tmux name, and otherwise a unique substitute.
pub fn safe_name(name: &str) -> String {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let is_safe = (1..=64).contains(&name.len())
        && !name.starts_with('-')
        && name.split('.').all(|part| !part.is_empty() && part.chars().all(allowed))
        && !name.ends_with(".lock");
    if is_safe {
        return name.to_owned();
    }
    format!("{}-{}", slug(name), &sha256_hex(name.as_bytes())[..10])
}

/// Returns a short, readable and safe form of `name`. Two names may share one.
pub fn slug(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let slug: String = words.join("-").chars().take(32).collect();
    if slug.is_empty() { "x".to_owned() } else { slug }
}

/// Returns random lower-case letters and digits, starting with a letter so that YAML reads them as text.
pub fn random_name(length: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghjkmnpqrstuvwxyz";
    const DIGITS: &[u8] = b"23456789";
    // A digit in second place also rules out words such as `null` and `true`.
    let both = [LETTERS, DIGITS].concat();
    let alphabets = [LETTERS, DIGITS].into_iter().chain(std::iter::repeat(&both[..]));
    alphabets.take(length).filter_map(fastrand::choice).copied().map(char::from).collect()
}

/// Returns a random UUID, which agents require as a conversation's id.
pub fn random_uuid() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_never_survive() {
        assert_eq!(sanitize_line("a\x1b[2Jb\nc\u{9b}"), "a\u{fffd}[2Jb c\u{fffd}");
        assert_eq!(from_terminal(b"10%\r\x1b[31mdone\x1b[0m\r\n"), "done\n");
    }

    #[test]
    fn wide_text_is_cut_by_columns() {
        assert_eq!(truncate("検索を速く", 6), "検索…");
        assert_eq!(truncate("short", 6), "short");
    }

    #[test]
    fn unsafe_names_get_distinct_substitutes() {
        assert_eq!(safe_name("back-4.10"), "back-4.10");
        let names = ["a b", "a:b", "a..b", "a.lock", "-a", "検索", "a."].map(safe_name);
        for (at, name) in names.iter().enumerate() {
            assert_eq!(&safe_name(name), name);
            assert!(!names[..at].contains(name));
        }
    }
}
