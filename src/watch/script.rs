//! Builds a watch's shell commands. The cursor is untrusted, so it is passed in a variable, never as code.

use std::{path::Path, process::Command, time::Duration};

use anyhow::Result;
use serde_json::Value;

use super::word;
use crate::error::usage;
use crate::sys::{env, process};

const PLACEHOLDER: &str = "{cursor}";
const VARIABLE: &str = "CRANK_CURSOR";

/// Replaces each placeholder with a variable reference that expands to one word, inside any quotes.
fn fill(script: &str) -> String {
    // The closing character of each open construct, innermost last.
    let mut open: Vec<char> = Vec::new();
    let mut filled = String::new();
    let mut rest = script;
    while let Some(next) = rest.chars().next() {
        let inside = open.last().copied();
        if let Some(after) = rest.strip_prefix(PLACEHOLDER) {
            filled += &match inside {
                Some('\'') => format!("'\"${VARIABLE}\"'"),
                Some('"') => format!("${{{VARIABLE}}}"),
                _ => format!("\"${VARIABLE}\""),
            };
            rest = after;
            continue;
        }
        let mut length = next.len_utf8();
        match (inside, next) {
            _ if inside == Some(next) => drop(open.pop()),
            (Some('\'' | '\n'), _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, '`') => open.push('`'),
            (_, '(') if inside != Some('"') || filled.ends_with('$') => open.push(')'),
            (Some('"'), _) => {}
            (_, '\'' | '"') => open.push(next),
            (_, '#') if filled.chars().next_back().is_none_or(char::is_whitespace) => open.push('\n'),
            _ => {}
        }
        filled += &rest[..length];
        rest = &rest[length..];
    }
    filled
}

/// Checks the script's syntax without running it.
pub(super) fn validate(flag: &str, script: &str) -> Result<()> {
    if script.trim().is_empty() {
        return Err(usage(format!("{flag} is empty"), "give it a shell command"));
    }
    let mut parse = process::command("/bin/sh");
    parse.arg("-n");
    let parsed = process::capture(parse, fill(script).as_bytes(), Duration::from_mins(1))?;
    if parsed.succeeded() {
        return Ok(());
    }
    Err(usage(format!("{flag} is not a valid shell command: {}", parsed.error_text()), "check its quotes"))
}

pub(super) fn command(script: &str, dir: &Path, cursor: &Value) -> Command {
    let mut command = process::shell(&fill(script));
    command.current_dir(dir).env("PWD", dir).env("PATH", env::path_with_binaries());
    command.env(VARIABLE, word(cursor));
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cursor_is_one_word_wherever_it_stands() {
        for cursor in ["", "two  words", "it's \"$(echo run)\" `echo run` * \\ {cursor}\nnext"] {
            for (script, around) in [
                ("printf '[%s]' {cursor} end", "[@][end]"),
                ("printf '[%s]' --since={cursor}", "[--since=@]"),
                (r#"printf '[%s]' "it's {cursor}x""#, "[it's @x]"),
                (r#"printf '[%s]' 'a "{cursor}" b'"#, r#"[a "@" b]"#),
                (r#"printf '[%s]' "$(printf '<%s>' {cursor} end) {cursor}""#, "[<@><end> @]"),
                (r"printf '[%s]' \' {cursor} é", "['][@][é]"),
                ("# it's a comment\nprintf '[%s]' {cursor}", "[@]"),
            ] {
                let mut command = process::shell(&fill(script));
                command.env(VARIABLE, cursor);
                let printed = process::capture(command, b"", Duration::from_mins(1)).unwrap().text();
                assert_eq!(printed, around.replace('@', cursor), "{script}");
            }
        }
    }
}
