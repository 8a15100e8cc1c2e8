//! Wraps serde_yaml, which only ever sees a single value whose size and depth have been checked.
#![expect(clippy::disallowed_methods, reason = "the only module that may call serde_yaml")]

use serde::Deserialize;

/// Parses a quoted or block scalar. Reading straight into `String` keeps `0012` and `1e10` as text.
pub fn string(value: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Wrapped {
        value: String,
    }
    serde_yaml::from_str::<Wrapped>(&format!("value: {value}")).ok().map(|wrapped| wrapped.value)
}

/// A dependency in its long form, `{id: a1b2, type: blocks}`.
#[derive(Deserialize)]
pub struct Dependency {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

pub fn dependency(mapping: &str) -> Option<Dependency> {
    // The YAML scanner takes quadratic time in the number of brackets.
    if mapping.len() <= 4096 { serde_yaml::from_str(mapping).ok() } else { None }
}

/// Writes `text` on one line, in a form that every YAML parser reads back as the same text.
pub fn scalar(text: &str) -> String {
    let harmless = |c: char| c.is_alphanumeric() || " _-./()+=?'!;".contains(c);
    let reads_as_text =
        || serde_yaml::from_str(text).is_ok_and(|value: serde_yaml::Value| value.as_str() == Some(text));
    if text.starts_with(char::is_alphabetic) && text.chars().all(harmless) && reads_as_text() {
        return text.to_owned();
    }
    let is_special = |c| matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        c if c.is_control() || is_special(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Joins items that are already YAML into a list in brackets.
pub fn raw_list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

pub fn list(items: &[impl AsRef<str>]) -> String {
    raw_list(items.iter().map(|item| scalar(item.as_ref())))
}
