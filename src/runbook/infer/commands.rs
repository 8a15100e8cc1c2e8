//! Finds the commands that may launch a loop, and decides whether one of them is certain.

use super::docs::Docs;
use crate::runbook::markdown::{self, Passage};
use crate::runbook::{checkout::Checkout, script::Script};
use crate::sys::text;

const MAX_CANDIDATES: usize = 8;

#[derive(Clone, Debug)]
pub struct Command {
    /// It runs from the top of the repository.
    pub text: String,
    /// Where it comes from, as words for a reader.
    pub origin: String,
}

/// Returns each piece of code in a passage, and whether it is labelled as the launch command.
fn code_in(passage: &Passage) -> Vec<(String, bool)> {
    let label = pattern!(
        r"(?i)(^|\. )(how to )?(launch(ing| it)?|(launch|start|runn?)(ing)? (the|this) (\S+ )?loop)( with| command)?:? *$"
    );
    let is_labelled = |before: &str| label.is_match(before) || label.is_match(passage.heading());
    let in_block = passage.code.iter().flat_map(|block| markdown::shell_commands(block));
    let mut found: Vec<_> = in_block.map(|code| (code, is_labelled(&passage.text))).collect();
    for span in markdown::spans(&passage.text).filter(|span| span.contains(' ') || span.starts_with("./")) {
        let before = passage.text.split(&format!("`{span}`")).next().unwrap_or_default();
        found.push((span.to_owned(), is_labelled(before)));
    }
    let unmarked = pattern!(r"(?m)^\W*(?i:launch):?\W*? ((?:rl |\./)[^`\n]*)$");
    found.extend(unmarked.captures(&passage.raw).map(|line| (line[1].to_owned(), true)));
    let is_template = pattern!(r"<[A-Za-z][\w -]*>|\[[A-Za-z-][^\]]*\]|\brl N\b|\.\.\.|…");
    found.retain(|(code, _)| !is_template.is_match(code));
    found
}

/// Returns whether `code` certainly launches the loop, or `None` if it is not even a candidate.
fn certainty(code: &str, is_labelled: bool, passage: &Passage, docs: &Docs) -> Option<bool> {
    let is_own = docs.about_it.iter().any(|own| std::ptr::eq(own, passage));
    let prompt = docs.location.prompt_path();
    let mut words = pattern!(r"[\w./-]+").find_iter(code).map(|word| word.as_str().trim_start_matches("./"));
    let names_prompt = words.any(|word| word == prompt || (is_own && word == docs.location.prompt));
    let repeats = pattern!(r"(?m)^(while|until|for) |(^|[ '\x22])rl (\d|-).*-- ").is_match(code);
    let runs_agent = pattern!(r"\b(rl|claude|codex|gemini|opencode|amp|cx?ys) ").is_match(code);
    // One call of an agent is one iteration, and the others only show or change files.
    let is_no_runner = pattern!(
        r"(?m)^(claude|codex|gemini|opencode|amp|cx?ys|cat|less|git|vim?|nano|cp|mv|rm|ls|sed|grep|head|tail|echo|touch|crank) .*\z|\A([^\w./]|[^ /]*\z|cd [^&]*\z)"
    );
    match (repeats, is_own) {
        (true, true) if names_prompt || runs_agent => Some(true),
        // A manual may show a loop over `PROMPT.md` only as an example.
        (true, false) if names_prompt => Some(!passage.source.starts_with("docs/") || prompt.contains('/')),
        _ if is_no_runner.is_match(code) => None,
        (_, true) => (is_labelled || names_prompt).then_some(true),
        // If there are several loops, `the loop` in the project's documents may be any of them.
        (_, false) => (names_prompt || (is_labelled && docs.others.is_empty())).then_some(false),
    }
}

/// Makes a command enter the loop's directory, if it names a file that is only there.
fn from_top(code: &str, dir: &str, checkout: &Checkout) -> String {
    let is_only_there = |word: &str| checkout.top.join(dir).join(word).is_file() && !checkout.exists(word);
    let dir = dir.trim_end_matches('/');
    if !code.contains(dir) && pattern!(r"[\w./-]+").find_iter(code).any(|word| is_only_there(word.as_str())) {
        return format!("cd {} && {code}", text::quoted(dir));
    }
    code.to_owned()
}

/// Returns the launch command if exactly one is certain, and all candidates.
pub fn find(docs: &Docs, scripts: &[Script], checkout: &Checkout) -> (Option<Command>, Vec<Command>) {
    let mut found: Vec<(Command, bool)> = Vec::new();
    let mut add = |text: String, origin: String, is_certain: bool| {
        if found.iter().all(|(known, _)| known.text.trim_start_matches("./") != text.trim_start_matches("./"))
        {
            found.push((Command { text, origin }, is_certain));
        }
    };
    let mut is_script_documented = false;
    for passage in docs.about_it.iter().chain(&docs.project) {
        for (code, is_labelled) in code_in(passage).into_iter().filter(|(code, _)| !docs.is_of_another(code))
        {
            let origin = format!("from `{}`", passage.source);
            let certainty = certainty(&code, is_labelled, passage, docs);
            if let Some(script) = scripts.iter().find(|script| script.arguments_in(&code).is_some()) {
                let Some(call) = script.launching_call(&code) else { continue };
                is_script_documented = true;
                add(call, origin, script.is_certain || certainty == Some(true));
            } else if let Some(is_certain) = certainty {
                add(from_top(&code, &docs.location.dir, checkout), origin, is_certain);
            }
        }
    }
    for script in scripts {
        let is_certain = !is_script_documented && script.runs_loop_as_is();
        add(script.command.clone(), "the script with no arguments".into(), is_certain);
    }
    found.sort_by_key(|(command, is_certain)| (!is_certain, command.text.len()));
    let has_one = found.iter().filter(|(_, is_certain)| *is_certain).count() == 1;
    let candidates: Vec<_> = found.into_iter().map(|(command, _)| command).take(MAX_CANDIDATES).collect();
    (has_one.then(|| candidates[0].clone()), candidates)
}
