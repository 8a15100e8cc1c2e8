//! Decides how a loop is started: by its own command, or else by one generated for its agent.

use super::{Machine, docs::Docs, documented_command};
use crate::runbook::locate::{Folder, PROMPT};
use crate::runbook::markdown::{Passage, Quote};
use crate::runbook::{shell_loop, signal::Signal};
use crate::sys::{files, text};

const DEFAULT_ITERATIONS: u32 = 100;
pub const MINUTES_EACH: u32 = 30;

/// Each agent's command for one unattended turn; the prompt follows.
const HEADLESS: [(&str, &str); 4] = [
    ("claude", "claude -p --permission-mode acceptEdits --allowedTools Bash --"),
    // Codex cannot commit unless the git directory is in its sandbox.
    ("codex", "codex exec -s workspace-write --add-dir \"$(git rev-parse --absolute-git-dir)\""),
    ("opencode", "opencode run"),
    ("gemini", "gemini --approval-mode yolo -p"),
];

#[derive(Debug)]
pub enum Start {
    /// The loop's own command. With `in_folder`, its paths are relative to the loop's directory.
    Given { command: Quote, in_folder: bool },
    /// A generated command for the `rl` loop runner.
    Runner { command: String, iterations: u32 },
    /// A generated shell script, for a machine without `rl`.
    Shell { script: String, iterations: u32 },
}

/// Finds the total number of iterations, ignoring counts such as `every 5 iterations`.
fn iterations(docs: &Docs) -> Option<u32> {
    let number = pattern!(
        r"(?i)\b(\d+(?:,\d{3})*)[ -](?:iterations?|rounds)\b|iterations?(?: count| limit| cap| budget)?`? ?(?:[:=]|is|of) ?`?(\d+)"
    );
    let is_other_count = pattern!(
        r"(?i)\b(every|each|last|previous|past|first|per) \d|rounds of|in a row|consecutive|without|no (progress|new|change)|\b(stuck|same|fail\w*|took|so far)\b"
    );
    let sentences = docs.about_it().flat_map(Passage::sentences).filter(|each| !docs.is_of_another(each));
    let clauses: Vec<String> = sentences
        .flat_map(|each| pattern!("; |, (or|and) ").split(&each).map(str::to_owned).collect::<Vec<_>>())
        .collect();
    clauses.iter().filter(|clause| !is_other_count.is_match(clause)).find_map(|clause| {
        let digits = number.captures(clause)?.iter().skip(1).flatten().next()?.as_str().replace(',', "");
        digits.parse().ok().filter(|count| *count > 1)
    })
}

/// Finds the agent that the documents name. `CLAUDE.md`, `.codex/` and `not Claude` do not count.
fn named_agent(docs: &Docs) -> Option<&'static str> {
    let name = pattern!(
        r"(?i)(not |than |instead of )?(?:^|[^\w./-]|\b)(\.?)\b(claude|codex|opencode|gemini|cx?ys)\b(\.\w|/| (?:api|sdk|client|provider|adapter|integration|support)\b)?"
    );
    docs.about_it().chain(docs.about_any_loop()).map(Passage::with_context).find_map(|text| {
        let is_plain = |found: &regex_lite::Captures| {
            [1, 2, 4].iter().all(|&part| found.get(part).is_none_or(|part| part.is_empty()))
        };
        let word = name.captures_iter(&text).find(is_plain)?[3].to_lowercase();
        let word = word.replace("cxys", "codex").replace("cys", "claude");
        HEADLESS.iter().map(|(agent, _)| *agent).find(|agent| *agent == word)
    })
}

/// Finds a start script in the loop's directory that reads the prompt.
fn own_script(folder: &Folder) -> Option<Quote> {
    let reads_prompt = |name: &String| {
        let script = || files::read_text(&folder.path(name)).ok().flatten().unwrap_or_default();
        pattern!(r"^(run|loop|start|launch|ralph)[\w-]*\.sh$").is_match(name) && script().contains(PROMPT)
    };
    let name = files::names_in(&folder.path("")).ok()?.into_iter().find(reads_prompt)?;
    let shell = if which::which(folder.path(&name)).is_ok() { "" } else { "bash " };
    let source = folder.relative(&name);
    Some(Quote { text: format!("{shell}{}", text::quoted(&source)), source })
}

fn runs_in_folder(command: &str, folder: &Folder) -> bool {
    let is_only_there = |word: &str| folder.path(word).is_file() && !folder.top.join(word).exists();
    !command.contains("TASKS/")
        && pattern!(r"[\w./-]+").find_iter(command).any(|word| is_only_there(word.as_str()))
}

/// Returns the instruction as a shell word: in double quotes, unless the shell would expand something.
fn instruction(folder: &Folder) -> String {
    let words = format!("Read and follow {}", folder.relative(PROMPT));
    if words.contains(['"', '$', '\\', '!']) { text::quoted(&words) } else { format!("\"{words}\"") }
}

fn one_turn(agent: Option<&str>, folder: &Folder) -> String {
    let (_, command) = HEADLESS.iter().find(|(name, _)| Some(*name) == agent).unwrap_or(&HEADLESS[0]);
    format!("{command} {}", instruction(folder))
}

/// Formats an `[agents.NAME]` command as shell text.
fn custom_turn(argv: &[String], folder: &Folder) -> String {
    let prompt_file = folder.relative(PROMPT);
    let word = |arg: &String| {
        let arg = arg.replace("{model}", "").replace("{conversation}", "");
        let arg =
            arg.replace("{prompt}", "Read and follow {prompt_file}").replace("{prompt_file}", &prompt_file);
        text::quoted(&arg)
    };
    argv.iter().map(word).collect::<Vec<_>>().join(" ")
}

pub fn infer(docs: &Docs, folder: &Folder, signals: &[Signal], machine: &Machine) -> Start {
    if let Some(command) = documented_command::command(docs).or_else(|| own_script(folder)) {
        return Start::Given { in_folder: runs_in_folder(&command.text, folder), command };
    }
    let iterations = iterations(docs).unwrap_or(DEFAULT_ITERATIONS);
    let named = named_agent(docs);
    let agent = named.or(machine.configured_agent.as_deref());
    let names_runner = |text: String| pattern!(r"(^|[\s`(])rl([\s`),]|\.\s|\.?$)").is_match(&text);
    let texts = docs.own.iter().chain(&docs.project).map(Passage::with_context);
    if machine.has_runner || texts.filter(|text| !docs.is_of_another(text)).any(names_runner) {
        let turn = match agent {
            Some("codex") => format!("cxys {}", instruction(folder)),
            Some("opencode" | "gemini") => one_turn(agent, folder),
            _ => format!("cys {}", instruction(folder)),
        };
        let command = format!("rl {iterations} -t {MINUTES_EACH}m -- {turn}");
        return Start::Runner { command, iterations };
    }
    let turn = match named {
        None if !machine.custom_agent.is_empty() => custom_turn(&machine.custom_agent, folder),
        _ => one_turn(agent.or(machine.installed_agent), folder),
    };
    let script = shell_loop::script(&turn, iterations, MINUTES_EACH * 60, signals, &folder.relative(""));
    Start::Shell { script, iterations }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_length_of_the_run_is_read_as_its_iterations() {
        for (prompt, expected) in [
            ("Run for at most 25 iterations.", Some(25)),
            ("max_iterations: 40", Some(40)),
            ("Commit every 5 iterations. Budget: 1,000 iterations.", Some(1000)),
            ("Run for up to 60 iterations, or until the tests no longer fail.", Some(60)),
            ("Do 3 rounds of review on each file.", None),
            ("Stop after 3 iterations without progress.", None),
            ("Read the last 2 iterations. Do one thing in 1 iteration.", None),
        ] {
            assert_eq!(iterations(&Docs::sample(prompt, "")), expected, "{prompt}");
        }
    }

    #[test]
    fn the_made_command_fits_the_agent_and_the_runner() {
        let folder = Folder::named("/nowhere".as_ref(), "x").unwrap();
        let with_runner = || Machine { has_runner: true, ..Machine::default() };
        let custom =
            Machine { custom_agent: vec!["my agent".into(), "{prompt_file}".into()], ..Machine::default() };
        for (prompt, machine, expected) in [
            ("Go.", with_runner(), r#"rl 100 -t 30m -- cys "Read and follow TASKS/x/PROMPT.md""#),
            ("Read CLAUDE.md. Codex runs 12 iterations.", with_runner(), "rl 12 -t 30m -- cxys \"Read"),
            ("Not Claude: Codex.", with_runner(), "-- cxys "),
            ("Ignore `.codex/`.", with_runner(), "-- cys "),
            ("This runs under `rl`.", Machine::default(), "rl 100 "),
            ("Tune the RL code in src/rl/ and rl.py.", Machine::default(), "claude -p "),
            ("Fix the Gemini API client.", Machine::default(), "claude -p "),
            ("A Gemini loop.", Machine::default(), "gemini --approval-mode yolo -p \"Read"),
            ("Go.", Machine { installed_agent: Some("codex"), ..Machine::default() }, "codex exec "),
            ("Go.", custom, "'my agent' TASKS/x/PROMPT.md"),
        ] {
            let start = infer(&Docs::sample(prompt, ""), &folder, &[], &machine);
            let (Start::Runner { command: made, .. } | Start::Shell { script: made, .. }) = &start else {
                panic!("{start:?}")
            };
            assert!(made.contains(expected), "{prompt}: {made}");
        }
    }
}
