//! Finds the commands that may launch a loop, and decides whether one of them is certain.

use super::{checkout::Checkout, docs::Docs, scripts::Script};
use crate::runbook::answers::FROM_THE_USER;
use crate::runbook::markdown::{self, Passage};
use crate::sys::text;

const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Debug)]
pub struct Command {
    /// It runs from the top of the repository.
    pub text: String,
    /// Where it comes from, as words for a reader.
    pub origin: String,
    is_certain: bool,
}

impl Command {
    pub fn typed(text: &str) -> Command {
        Command { text: text.to_owned(), origin: FROM_THE_USER.into(), is_certain: true }
    }
}

fn is_shell_loop(code: &str) -> bool {
    pattern!(r"(?s)^(while|until|for) .*\bdo\b.*\bdone\b").is_match(code)
}

/// Splits a code block into its commands. A shell loop is one, and each keeps the exports before it.
fn commands_in(block: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut current = String::new();
    let mut exports = String::new();
    for line in block.lines() {
        let is_output = block.starts_with("$ ") && !line.starts_with("$ ");
        if current.is_empty() && (is_output || line.is_empty() || line.starts_with('#')) {
            continue;
        }
        current += &pattern!(r#"^\$ |\s+# [^'"]*$"#).replace_all(line, "");
        current.push('\n');
        let is_open = pattern!(r"^(while|until|for) ").is_match(&current) && !is_shell_loop(&current);
        if current.starts_with("export ") {
            exports += &std::mem::take(&mut current);
        } else if !is_open && !line.ends_with('\\') {
            commands.push(format!("{exports}{}", std::mem::take(&mut current).trim()));
        }
    }
    commands
}

/// Returns each piece of code in a passage, and whether it is labelled as the launch command.
fn code_in(passage: &Passage, docs: &Docs) -> Vec<(String, bool)> {
    let label = pattern!(
        r"(?i)(^|\. )(launch( it)?|(launch|start|run) (the|this) (\S+ )?loop)( with| command)?:? *$"
    );
    let heading =
        pattern!(r"(?i)^(how to )?(launch(ing)?|(launch|runn?|start)(ing)? (the|this) (\S+ )?loop)$");
    let is_labelled = |before: &str| label.is_match(before) || heading.is_match(passage.heading());
    let mut found = Vec::new();
    // A whole script in a document is an example, and not a command to type.
    for code in passage.code.iter().filter(|block| !block.starts_with("#!")).flat_map(|it| commands_in(it)) {
        found.push((code, is_labelled(&passage.text)));
    }
    for span in markdown::spans(&passage.text).filter(|span| span.contains(' ') || span.starts_with("./")) {
        found.push((
            span.to_owned(),
            is_labelled(passage.text.split(&format!("`{span}`")).next().unwrap_or("")),
        ));
    }
    let unmarked = pattern!(r"(?m)^\W*(?i:launch):?\W*? ((?:rl |\./)[^`\n]*)$");
    found.extend(unmarked.captures(&passage.raw).map(|line| (line[1].to_owned(), true)));
    let is_template = pattern!(r"<[A-Za-z][\w -]*>|\[[A-Za-z-][^\]]*\]|\brl N\b|\.\.\.|…");
    found.retain(|(code, _)| !is_template.is_match(code) && !docs.is_of_another(code));
    found
}

/// Returns the command for a documented call of `script`, unless that call would not start the loop.
fn call_of(script: &Script, code: &str) -> Option<String> {
    let arguments = script.arguments_in(code)?;
    let is_other_mode = pattern!(r"^-*(h|help|version|status|stop|reset|resume|clean|dry-run|once)$");
    // Documents go stale, and a script rejects an option that it does not have.
    let is_unknown =
        |word: &str| word.starts_with("--") && !script.code.contains(word.split('=').next().unwrap_or(word));
    if arguments.iter().any(|word| is_other_mode.is_match(word) || is_unknown(word)) {
        return None;
    }
    if code.contains(&script.path) && !script.command.starts_with("cd ") {
        return Some(code.to_owned());
    }
    Some(
        arguments
            .iter()
            .fold(script.command.clone(), |command, word| format!("{command} {}", text::quoted(word))),
    )
}

/// Returns whether code that calls none of the loop's scripts is certain to launch it, or `None` if it does not.
fn certainty(code: &str, is_labelled: bool, is_own: bool, docs: &Docs) -> Option<bool> {
    let location = &docs.location;
    let named = if is_own { location.prompt.clone() } else { location.prompt_path() };
    let mut words = code.split([' ', '\n', '"', '\'', '<', '(', ')', ';', '=', '@']);
    let names_prompt = code.contains(&location.prompt_path()) && !location.dir.is_empty()
        || words.any(|word| word.trim_start_matches("./") == named);
    // One call of an agent is one iteration, and the others only show or change files.
    let is_no_runner = pattern!(
        r"^(claude|codex|gemini|opencode|amp|cx?ys|cat|less|git|vim?|nano|code|cd|cp|mv|rm|ls|sed|grep|head|tail|wc|echo|touch|crank)\s|^[^\w./]"
    );
    let is_runner = pattern!(r"(?m)(^|[ '\x22])rl (\d|-).*-- ").is_match(code);
    let drives_agent = pattern!(r"\b(claude|codex|gemini|opencode|amp|cx?ys) ").is_match(code);
    let repeats = code.lines().any(|line| pattern!(r"^(while|until|for) ").is_match(line));
    if (is_runner || repeats) && (names_prompt || (is_own && (is_runner || drives_agent))) {
        return Some(true);
    }
    if is_no_runner.is_match(code) || !code.contains([' ', '/']) {
        return None;
    }
    // If there are several loops, `the loop` in the project's documents may be any of them.
    let is_announced = is_labelled && (is_own || names_prompt || docs.others.is_empty());
    (is_announced || names_prompt)
        .then_some(is_own && (is_labelled || names_prompt) || is_labelled && names_prompt)
}

/// Makes a command enter the loop's directory, if it names a file that is only there.
fn from_top(code: &str, docs: &Docs, checkout: &Checkout) -> String {
    let dir = &docs.location.dir;
    let is_only_there =
        |word: &str| word.len() > 2 && checkout.exists(&format!("{dir}{word}")) && !checkout.exists(word);
    if !code.contains(dir.trim_end_matches('/'))
        && pattern!(r"[\w./-]+").find_iter(code).any(|it| is_only_there(it.as_str()))
    {
        return format!("cd {} && {code}", text::quoted(dir.trim_end_matches('/')));
    }
    code.to_owned()
}

/// Returns the launch command if it is certain, and all candidates.
pub fn find(docs: &Docs, scripts: &[Script], checkout: &Checkout) -> (Option<Command>, Vec<Command>) {
    let mut found: Vec<Command> = Vec::new();
    let own = docs.about_it.iter().map(|passage| (passage, true));
    for (passage, is_own) in own.chain(docs.project.iter().map(|passage| (passage, false))) {
        for (code, is_labelled) in code_in(passage, docs) {
            let command = match scripts.iter().find(|script| script.arguments_in(&code).is_some()) {
                Some(script) => {
                    let is_certain =
                        script.is_certain || certainty(&code, is_labelled, is_own, docs) == Some(true);
                    call_of(script, &code).map(|text| (text, is_certain))
                }
                None => certainty(&code, is_labelled, is_own, docs)
                    .map(|it| (from_top(&code, docs, checkout), it)),
            };
            if let Some((text, is_certain)) =
                command.filter(|(text, _)| found.iter().all(|it| !is_same(&it.text, text)))
            {
                found.push(Command { text, origin: format!("from `{}`", passage.source), is_certain });
            }
        }
    }
    let is_documented = found.iter().any(|command| command.is_certain);
    let documented = found.len();
    for script in scripts {
        if found[..documented].iter().all(|command| !is_same(&command.text, &script.command)) {
            let is_certain = !is_documented && script.runs_loop_as_is();
            found.push(Command {
                text: script.command.clone(),
                origin: "the script with no arguments".into(),
                is_certain,
            });
        }
    }
    let launch = match found.iter().filter(|command| command.is_certain).collect::<Vec<_>>()[..] {
        [only] => Some(only.clone()),
        _ => None,
    };
    found.sort_by_key(|command| (!command.is_certain, command.text.len()));
    found.truncate(MAX_CANDIDATES);
    (launch, found)
}

fn is_same(one: &str, other: &str) -> bool {
    one.trim_start_matches("./") == other.trim_start_matches("./")
}
