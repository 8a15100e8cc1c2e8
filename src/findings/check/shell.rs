//! Splits shell text into simple commands. It runs nothing, and knows only as much as finding scripts takes.

use crate::findings::paths::{self, is_among};
use crate::sys::pattern::{Pattern, pattern};

/// Stands for the directory of the script itself.
pub const OWN_DIRECTORY: &str = "$OWN";

static OWN_DIRECTORY_IDIOM: Pattern =
    pattern(r#"\$\(dirname (-- )?"?\$\{?(0|BASH_SOURCE(\[0\])?)\}?"?\)|\$\{(0|BASH_SOURCE(\[0\])?)%/\*\}"#);
static ASSIGNMENT: Pattern = pattern(r"^\w+=");

/// Words that run the rest of their command.
const WRAPPERS: &str = "if then else elif do while until ! { exec env time nice nohup command timeout \
    xvfb-run cross-env dotenv npx bunx c8 nyc";
/// Tools that do so after `run` or `exec`.
const LAUNCHERS: &str = "uv poetry pipenv pdm hatch bundle coverage mise";

#[derive(Debug, Default)]
pub struct Command {
    /// The program and its arguments, without wrappers and variables.
    pub words: Vec<String>,
    /// Whether another command reads what it prints.
    pub is_piped: bool,
}

pub fn commands(text: &str) -> Vec<Command> {
    let text = text.replace("\\\n", " ");
    let text = OWN_DIRECTORY_IDIOM.replace_all(&text, regex_lite::NoExpand(OWN_DIRECTORY));
    text.lines().flat_map(split).map(unwrapped).filter(|command| !command.words.is_empty()).collect()
}

/// Returns the value of the first of these options, and the words that are neither options nor that value.
pub fn option_and_operands<'a>(words: &[&'a str], options: &str) -> (Option<&'a str>, Vec<&'a str>) {
    let at = words.iter().position(|word| is_among(word, options)).map(|at| at + 1);
    let joined =
        words.iter().filter_map(|word| word.split_once('=')).find(|(name, _)| is_among(name, options));
    let is_operand =
        |(index, word): &(usize, &&str)| Some(*index) != at && !word.starts_with('-') && !word.contains('=');
    let operands = words.iter().enumerate().filter(is_operand).map(|(_, word)| *word).collect();
    (at.and_then(|at| words.get(at).copied()).or(joined.map(|(_, value)| value)), operands)
}

fn split(line: &str) -> Vec<Command> {
    let mut commands = Vec::new();
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    let mut substitutions = 0;
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        match letter {
            '(' if word.ends_with('$') || substitutions > 0 => substitutions += 1,
            ')' if substitutions > 0 => substitutions -= 1,
            _ if substitutions > 0 => {}
            _ if quote == Some(letter) => quote = None,
            _ if quote.is_some() => word.push(letter),
            '\'' | '"' => quote = Some(letter),
            '\\' => word.extend(letters.next()),
            '#' if word.is_empty() => break,
            ' ' | '\t' => words.push(std::mem::take(&mut word)),
            '&' if word.ends_with('>') => {}
            ';' | '&' | '|' | '(' | ')' => {
                let is_piped = letter == '|' && letters.next_if_eq(&'|').is_none();
                words.push(std::mem::take(&mut word));
                commands.push(Command { words: std::mem::take(&mut words), is_piped });
            }
            _ => word.push(letter),
        }
    }
    words.push(word);
    commands.push(Command { words, is_piped: false });
    commands
}

fn unwrapped(mut command: Command) -> Command {
    command.words.retain(|word| !word.is_empty());
    let mut start = 0;
    while let Some(word) = command.words.get(start) {
        let next = command.words.get(start + 1).map_or("", String::as_str);
        let is_wrappers_argument = start > 0 && word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if is_among(paths::name(word), LAUNCHERS) && is_among(next, "run exec") {
            start += 2;
        } else if is_among(word, WRAPPERS) || ASSIGNMENT.is_match(word) || is_wrappers_argument {
            start += 1;
        } else {
            break;
        }
    }
    command.words.drain(..start);
    command
}

#[cfg(test)]
mod tests {
    #[test]
    fn commands_are_found_behind_their_wrappers() {
        let rows = [
            ("A=1 timeout 5 ./a 'b c' && uv run --locked d # e", "./a,b c; d"),
            ("if ! a; then (b || c | d); fi", "a; b; c; d; fi"),
            ("x=$(./a (b)) \\\n c", "c"),
            ("\"$(dirname \"$0\")/a\" ';'", "$OWN/a,;"),
        ];
        for (text, expected) in rows {
            let found: Vec<_> = super::commands(text).iter().map(|it| it.words.join(",")).collect();
            assert_eq!(found.join("; "), expected, "{text}");
        }
    }
}
