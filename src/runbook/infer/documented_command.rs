//! Finds the launch command in a loop's documents, and quotes it exactly.

use super::docs::{self, Docs};
use crate::runbook::locate::PROMPT;
use crate::runbook::markdown::{self, Passage, Quote};

/// The evidence that some code starts the loop, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    IsALoop,
    Announced,
    TakesThePrompt,
}

/// Returns whether the words say that their code starts the loop, and not a server or a step of the work.
fn is_announced(passage: &Passage, words: &str, name: &str) -> bool {
    let speaks_of_loop =
        |text: &str| pattern!(r"(?i)\bloops?\b").is_match(text) || docs::names_loop(text, name);
    let of_the_loop = pattern!(
        r"(?i)\b(launch|start|run|kick off) (the|this) (\S+ )?loop\b|\bloop is (run|started|launched)\b"
    );
    let label = pattern!(r"(?i)^\W*(to |the )?launch( it| this)?( with| command( is)?)?[*_]*(:|,| `|$)");
    let by_name = pattern!(r"(?i)^(.*) is (?:launched|started) with\b")
        .captures(words)
        .is_some_and(|found| docs::names_loop(&found[1], name));
    // In a prompt, `it` may be anything that the loop's agent works with.
    let as_it = pattern!(r"(?i)\b((launch|start) (it|this)|it is (launched|started)) with\b").is_match(words)
        && (speaks_of_loop(words) || !passage.source.ends_with(PROMPT));
    let in_words = of_the_loop.is_match(words) || label.is_match(words) || by_name || as_it;
    let heading = pattern!(
        r"(?i)^(how to )?(launch(ing)?( it| this| command| instructions)?:?$|(launch|run|runn|start)(ing)? (the|this) (\S+ )?loop)"
    );
    // The project's own program is launched too, and may well be called `the agent`.
    let is_in_place = passage.source.starts_with("TASKS/") || speaks_of_loop(&passage.with_context());
    // In a prompt, a `Run` heading is about what the loop's agent runs.
    let in_readme = passage.source.ends_with("README.md")
        && (pattern!(r"(?i)^(how to )?(run(ning)?|start(ing)?|usage)( it)?$").is_match(passage.heading())
            || pattern!(r"(?i)^(to )?(run|start)( it| this)?( with)?:").is_match(words));
    is_in_place
        && !pattern!(r"(?i)\b(before|first|never|do not|don.t)\b").is_match(words)
        && (in_words || heading.is_match(passage.heading()) || in_readme)
}

fn evidence(code: &str, announced: bool) -> Option<Evidence> {
    let is_template = pattern!(r"<[A-Za-z][\w-]*>|\brl N\b|\.\.\.|…").is_match(code);
    let is_command = code.contains(' ') || pattern!(r"^\./|\.sh$").is_match(code);
    if is_template || !is_command {
        return None;
    }
    let drives_agent = pattern!(r"PROMPT\.md|\b(claude|codex|gemini|opencode|cx?ys) ").is_match(code);
    let repeats = pattern!(r"(?s)\b(while|until|for) .*\bdo\b.*\bdone\b").is_match(code);
    // One call of an agent is one iteration, and the others only show or change the file.
    let is_no_runner = pattern!(
        r"^(claude|codex|gemini|opencode|cx?ys|cat|less|git|vim?|nano|code|cp|mv|ls|sed|grep|head|tail|wc|crank|\$)(\s|$)"
    );
    let has_runner = pattern!(r"[\n;|&]")
        .split(&code.replace("\\\n", " "))
        .map(str::trim)
        .any(|command| !command.is_empty() && !command.starts_with("cd ") && !is_no_runner.is_match(command));
    if pattern!(r"(?m)(^|[ '\x22])rl (\d|-).*-- ").is_match(code) || (repeats && drives_agent) {
        Some(Evidence::IsALoop)
    } else if announced && has_runner {
        Some(Evidence::Announced)
    } else {
        let takes_prompt = pattern!(r"^[a-z./][\w./-]* .*PROMPT\.md\S*( .*)?$").is_match(code);
        (takes_prompt && !is_no_runner.is_match(code)).then_some(Evidence::TakesThePrompt)
    }
}

/// Reduces a block to one command, without shell prompts, other loops' lines or alternative commands.
fn command_in(block: &str, docs: &Docs) -> String {
    let is_transcript = block.starts_with("$ ");
    let mut lines = Vec::new();
    let mut continues = false;
    let mut kept = false;
    let mut has_runner = false;
    for line in block.lines() {
        let typed = line.strip_prefix("$ ");
        let words = typed.unwrap_or(line);
        if !continues {
            let is_runner = words.starts_with("rl ");
            let is_output = is_transcript && typed.is_none();
            // An interactive zsh would take a comment for a command.
            let is_comment = words.starts_with('#');
            kept = !(is_output || is_comment || docs.is_of_another(words) || (is_runner && has_runner));
            has_runner = has_runner || (kept && is_runner);
        }
        if kept {
            lines.push(words);
        }
        continues = line.ends_with('\\');
    }
    lines.join("\n").trim().to_owned()
}

/// Finds commands that have no backticks, each with its line: `Launch: ./go.sh 20`.
fn unmarked(passage: &Passage) -> impl Iterator<Item = (String, &str)> {
    let command = pattern!(r"(?:^|:\** )((?:rl [\d-]|\./)[^`]*)$");
    passage.raw.lines().map(str::trim).filter_map(|line| Some((command.captures(line)?[1].to_owned(), line)))
}

pub fn command(docs: &Docs) -> Option<Quote> {
    let mut found = Vec::new();
    // If there is only one loop, it is the one that the project calls `the loop`.
    let general = if docs.others.is_empty() { docs.about_any_loop().collect() } else { Vec::new() };
    for passage in docs.about_it().chain(general) {
        let sentences = Passage { code: None, ..passage.clone() }.sentences();
        // Each piece of code, with the words that introduce it.
        let mut candidates = Vec::new();
        if let Some(block) = &passage.code {
            candidates.push((command_in(block, docs), sentences.last().map_or("", String::as_str)));
        }
        for sentence in &sentences {
            candidates.extend(markdown::spans(sentence).map(|span| (span.to_owned(), sentence.as_str())));
        }
        for (code, words) in candidates.into_iter().chain(unmarked(passage)) {
            let is_for_this_loop = !docs.is_of_another(&code)
                && (docs::names_loop(&code, &docs.name) || !docs.is_of_another(words));
            if is_for_this_loop
                && let Some(evidence) = evidence(&code, is_announced(passage, words, &docs.name))
            {
                found.push((evidence, Quote { text: code, source: passage.source.clone() }));
            }
        }
    }
    found.into_iter().min_by_key(|(evidence, _)| *evidence).map(|(_, quote)| quote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_taken_word_for_word_and_only_where_it_starts_this_loop() {
        let several = "```\n# both\nrl 9 -- cys TASKS/y/PROMPT.md\nrl 7 -- cys TASKS/x/PROMPT.md\n```";
        let shell = "while :; do\n  claude -p <PROMPT.md\ndone";
        for (prompt, readme, expected) in [
            ("Use `rl 40  -t 1h -- cxys 'go'`.", "", Some("rl 40  -t 1h -- cxys 'go'")),
            (&*format!("```sh\n{shell}\n```"), "", Some(shell)),
            ("Start the loop with `make grind`. Run `make test` often.", "", Some("make grind")),
            ("## Launch\n```\n$ ./go.sh \\\n  --fast\nstarted\n```", "", Some("./go.sh \\\n  --fast")),
            ("`ralph --file TASKS/x/PROMPT.md`", "", Some("ralph --file TASKS/x/PROMPT.md")),
            ("", several, Some("rl 7 -- cys TASKS/x/PROMPT.md")),
            ("", "Run `rl 9 -- cys TASKS/y/PROMPT.md`.", None),
            ("", "## Usage\n```\ncargo run\n```", None),
            ("## Run\n```\ncargo test\n```\nSee `cat TASKS/x/PROMPT.md`.", "", None),
            ("Before you start the loop, run `npm ci`.", "", None),
            ("**Launch:** rl 5 -- cys \"a *b* \\$c\"\nThen wait.", "", Some("rl 5 -- cys \"a *b* \\$c\"")),
            ("Start it with: ./loop.sh x 20", "", Some("./loop.sh x 20")),
            ("Test: ./check.sh", "", None),
            ("1. Start with `git pull --rebase`.\n2. Start with `make test`.", "", None),
            ("Launch the dev server with `npm run dev`.", "", None),
            ("You need the server. Start it with `npm run dev`.", "", None),
            ("## Launching the browser\n`npx playwright open`", "", None),
            ("## Launch\nRun `git pull --rebase`, then `make grind`.", "", Some("make grind")),
            ("## Launch\n```\ngit pull\n./go.sh\n```", "", Some("git pull\n./go.sh")),
            ("", "`TASKS/x` is started with `make x`.", Some("make x")),
            ("Launch: `rl <N> -- cys <prompt>`", "", None),
        ] {
            let found = command(&Docs::sample(prompt, readme)).map(|quote| quote.text);
            assert_eq!(found.as_deref(), expected, "{prompt}{readme}");
        }
    }

    #[test]
    fn the_loop_of_a_projects_readme_is_this_one_only_if_there_is_no_other() {
        let mut docs = Docs::sample("", "Run the loop:\n```\nmake loop\n```");
        assert!(command(&docs).is_none());
        docs.others.clear();
        assert_eq!(command(&docs).unwrap().text, "make loop");
        for readme in
            ["The agent is started with `python -m app`.", "## Usage\nFor the agent:\n```\nnpm start\n```"]
        {
            assert!(command(&Docs { others: Vec::new(), ..Docs::sample("", readme) }).is_none(), "{readme}");
        }
    }
}
