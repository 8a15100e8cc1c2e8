//! Finds the stop tokens and marker files that a loop declares. None is ever made up.

use regex_lite::Regex;

use super::docs::Docs;
use crate::runbook::markdown::{Passage, Quote};
use crate::runbook::signal::{Form, Signal};

pub fn is_stop_heading(heading: &str) -> bool {
    pattern!(
        r"(?i)^(stop|done|exit|completion|terminat|success|finish|ending|when (to stop|.*(done|finished)))"
    )
    .is_match(heading)
}

/// What a heading says that its section is about.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    LoopsEnd,
    /// `When you are done` may mean the loop, and more often means one iteration.
    SomeEnd,
    Other,
}

impl Section {
    fn under(heading: &str) -> Section {
        let is_of_a_part = pattern!(r"(?i)\b(iteration|turn|session|round|task|step|item|each)\b");
        let is_of_the_whole = pattern!(
            r"(?i)^(stop|terminat|success|completion|when to stop|exit (cond|crit))|\b(loop|all|everything)\b"
        );
        match heading {
            _ if !is_stop_heading(heading) || is_of_a_part.is_match(heading) => Section::Other,
            _ if is_of_the_whole.is_match(heading) => Section::LoopsEnd,
            _ => Section::SomeEnd,
        }
    }
}

fn sounds_final(name: &str) -> bool {
    pattern!(r"(?i)done|found|complete|success|finish|solved|passed|stop").is_match(name)
}

fn sounds_bad(name: &str) -> bool {
    pattern!(r"(?i)block|fail|stuck|abort|error|halt|g[ia]ve.?up|help|human").is_match(name)
}

/// Returns the name that each match of each pattern captures.
fn captured<'a>(patterns: &[&Regex], sentence: &'a str) -> impl Iterator<Item = &'a str> {
    let matches = patterns.iter().flat_map(|pattern| pattern.captures_iter(sentence));
    matches.filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

fn tokens(sentence: &str, section: Section) -> Vec<&str> {
    let ends = pattern!(concat!(
        r"(?i)\b(done|complete[ds]?|completion|finish(ed|es)?|stops?|ends?|exits?|empty|remains?|left|",
        r"all|every|nothing)\b"
    ));
    let unmistakable = pattern!(r"__[A-Z][A-Z0-9_]*__|<promise>[^<>]+</promise>");
    let is_said =
        pattern!(r"(?i)\b(print|emit|output|echo|say|repl|respon|writ|token|signal|promise|end|stop|finish)");
    let introduced = pattern!(concat!(
        r"\b(?i:prints?|emits?|outputs?|echo(?:es)?|says?|repl(?:y|ies)|responds?|token|sentinel|stop signal)",
        r"(?i::| is| with| exactly| only| the| line| word| string| text| token| phrase)* ",
        r#"(?:`([^`]+)`|"([^"]+)"|'([^']+)'|([A-Z][A-Z0-9_-]{2,})(?:[^\w.]|\.\s|\.$|$))"#
    ));
    let is_final = |name: &&str| section != Section::Other || sounds_final(name) || ends.is_match(sentence);
    let after_colon = pattern!(
        r"(?i)\b(?:print|emit|output|say|reply|respond)\b[^`]*\b(?:token|following|this|exactly)\b[^`]*: `([^`]+)`"
    );
    // `print "ok" when the step is done` is not a token. One must stand out, or be said to end the loop.
    let stands_out = |name: &&str| {
        let is_upper_case = !name.contains(char::is_lowercase)
            && (sounds_final(name) || sounds_bad(name) || section == Section::SomeEnd);
        !pattern!(r"\.\w{1,5}$|/\w|^(JSON|YAML|CSV|TODO)$").is_match(name)
            && (is_upper_case || section == Section::LoopsEnd || ends_the_loop(sentence))
    };
    let mut names = Vec::new();
    if section != Section::Other || is_said.is_match(sentence) {
        names.extend(unmistakable.find_iter(sentence).map(|found| found.as_str()));
    }
    names.extend(captured(&[introduced, after_colon], sentence).filter(stands_out));
    names.into_iter().filter(is_final).collect()
}

fn ends_the_loop(sentence: &str) -> bool {
    pattern!(concat!(
        r"(?i)\b(marker|sentinel|(stop|completion|success) (token|signal|file|condition)|success (is|means)|",
        r"(loop|run) (then )?(stops|ends|exits|halts|is (done|over|finished|complete))|(stop|end)s? the loop|",
        r"stops? (when|once|if|as soon as)|nothing (is )?(left|remains|to do)|no [^,.]* (remains?|left)|",
        r"ends the run|(work|mission|project) is (done|complete|finished)|(backlog|queue) is empty|",
        r"(all|every) [^,.]* (done|complete|finished|checked|ticked|pass(es)?))\b|exists\b.*\b(stop|done)"
    ))
    .is_match(sentence)
}

fn markers(sentence: &str, section: Section) -> Vec<&str> {
    const FILE: &str = r"`([\w./-]+)`|([\w./-]*\w\.[a-z]{1,5}\b|[A-Z][A-Z_]{3,}\b)";
    const AFTER: &str = r" (?:exists|appears|is (?:present|created|written))";
    let made = pattern!(&format!(
        r"\b(?i:creat(?:es?|ing)|touch(?:es)?|writ(?:es?|ing)|saves?|marker|sentinel|stop file|(?:existence|presence) of)\b[^`,;]{{0,40}}?[ :](?:{FILE})"
    ));
    let seen = pattern!(&format!("(?:{FILE})(?: file)?{AFTER}"));
    let touched = pattern!(r"`touch ([\w./-]+)`");
    // Such a name identifies a marker, whatever the verb.
    let plainly_named = pattern!(r"([\w./-]*(?:FOUND|DONE|SUCCESS|SOLVED)[A-Z_]*\.[a-z]{1,5})\b");
    let makes_bare = pattern!(r"(?i)\b(creates?|touch(es)?)( an?| the| empty| file| named| called)* `?$");
    let is_signal = pattern!(
        r"(?i)\b(signal|stop file|success (is|means)|(loop|run) (then )?(stops|ends|exits|halts)|(stop|end)s? the (loop|run))"
    );
    let is_marker = |name: &&str| {
        let file = name.rsplit('/').next().unwrap_or_default();
        let is_working_file =
            pattern!(r"(?i)^$|^__|log\b|state|^(prompt|readme|index|notes|progress|todo)\b");
        let is_upper_case = !file.split('.').next().unwrap_or_default().contains(char::is_lowercase);
        let has_signal_name = sounds_final(file) || sounds_bad(file);
        let stops = pattern!(r"(?i)\b(stop|done|finish|complete|exit|succe|when|once|if)").is_match(sentence);
        let is_tested = pattern!(&format!("{AFTER}|marker|sentinel")).is_match(sentence);
        let is_a_list = pattern!(r"(?i)\b(append|move|add|record|list)s?\b.* (to|in) ").is_match(sentence);
        let is_added_to = pattern!(r"(?i)\b(append|move|add)s?\b.* (to|in) ").is_match(sentence);
        let is_bare = sentence.match_indices(*name).any(|(at, _)| makes_bare.is_match(&sentence[..at]));
        let says_signal = is_signal.is_match(sentence);
        let is_plain_signal = is_tested || (has_signal_name && !is_added_to);
        // Capitals alone are not enough: `HANDOFF.md` is written at the end of every iteration.
        match section {
            _ if is_working_file.is_match(file) => false,
            _ if ends_the_loop(sentence) => is_plain_signal || (is_upper_case && (is_bare || says_signal)),
            Section::LoopsEnd => is_plain_signal || (is_upper_case && is_bare && !file.contains('.')),
            Section::SomeEnd => has_signal_name && (is_bare || (is_upper_case && !is_a_list)),
            Section::Other => is_upper_case && has_signal_name && stops && !is_a_list,
        }
    };
    captured(&[made, seen, touched, plainly_named], sentence).filter(is_marker).collect()
}

/// Detects a prohibition. `Never print X` declares nothing, but `never print X until all is done` does.
fn is_denied(sentence: &str) -> bool {
    let denies = pattern!(concat!(
        r"(?i)\b(never|not|don.t|no longer) (\w+ )?(print|emit|output|use|creat|writ|touch)|",
        r"\bno (stop|completion) (token|marker|signal)"
    ));
    denies.is_match(sentence) && !pattern!(r"(?i)\b(unless|until|before|while|except)\b").is_match(sentence)
}

/// Returns whether `name` tells the loop to continue, by its own words or by those of its clause.
fn means_continue(name: &str, sentence: &str) -> bool {
    let says_so = pattern!(concat!(
        r"(?i)(^|[^a-z])(continu[a-z]*|next|again|retry|working|progress|pending|keep|more|incomplete|unfinished|",
        r"not.(yet|done|complete|finished))([^a-z]|$)"
    ));
    let is_negative = pattern!(r"(?i)(^|[^a-z])(no|nothing|none|zero|0)([^a-z]|$)");
    let work_remains = pattern!(concat!(
        r"(?i)\b(if|when|while|as long as) ([^,]*\b(remain(s|ing)?|left|more (work|to do|tasks))",
        r"([,.:]|$| (to|in|open|undone|print|output|emit|say)\b)|not (all|every)|[^,]*\bnot (yet )?(done|finished|complete))"
    ));
    let continues = pattern!(r"(?i)\band (then )?(pick|take|move on|go on|continue)\b");
    let conjunctions = pattern!(r"(?i); |,? (else|otherwise)\b|, or |,? (and|or|but) (?:if|when|once)\b");
    let clause = conjunctions.split(sentence).find(|clause| clause.contains(name)).unwrap_or(sentence);
    // `Never print X while work remains` says the opposite.
    let is_forbidden = pattern!(r"(?i)\b(never|do not|don.t|must not) ").is_match(clause);
    let is_for_more = work_remains.find(clause).is_some_and(|found| !is_negative.is_match(found.as_str()));
    (says_so.is_match(name) && !is_negative.is_match(name))
        || continues.is_match(clause)
        || (is_for_more && !is_forbidden && !sounds_bad(name))
}

fn declared_in<'a>(docs: &Docs, passages: impl Iterator<Item = &'a Passage>) -> Vec<Signal> {
    let gives_up = pattern!(r"(?i)\b(blocked|stuck|cannot|can.t|give up|impossible)\b");
    let mut signals: Vec<Signal> = Vec::new();
    for passage in passages {
        let under = Section::under(passage.heading());
        let sentences = passage.sentences();
        for sentence in sentences.iter().filter(|each| !is_denied(each) && !docs.is_of_another(each)) {
            let tokens = tokens(sentence, under).into_iter().map(|name| (Form::Token, name));
            let markers = markers(sentence, under).into_iter().map(|name| (Form::Marker, name));
            for (form, name) in tokens.chain(markers) {
                if !means_continue(name, sentence) && signals.iter().all(|known| !known.name.ends_with(name))
                {
                    let success = !sounds_bad(name) && (sounds_final(name) || !gives_up.is_match(sentence));
                    let declared = Quote::new(passage, sentence);
                    signals.push(Signal { form, name: name.to_owned(), success, declared });
                }
            }
        }
    }
    signals
}

/// Returns the loop's own signals, or if it has none, those that the project declares for all loops.
pub fn declared(docs: &Docs) -> Vec<Signal> {
    let own = declared_in(docs, docs.about_it());
    if own.is_empty() { declared_in(docs, docs.about_any_loop()) } else { own }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(prompt: &str, readme: &str) -> String {
        let show = |signal: &Signal| {
            format!("{}{:?} {}", if signal.success { "" } else { "bad " }, signal.form, signal.name)
        };
        declared(&Docs::sample(prompt, readme)).iter().map(show).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn declarations_are_found_in_their_usual_wordings() {
        for (prompt, expected) in [
            ("If no tasks remain, print `__PROMISE_RL_DONE__` and exit.", "Token __PROMISE_RL_DONE__"),
            ("When finished emit __ALL_GREEN__ on its own line.", "Token __ALL_GREEN__"),
            ("When done, output <promise>COMPLETE</promise>.", "Token <promise>COMPLETE</promise>"),
            ("When the backlog is empty, print:\n```\nLOOP_DONE\n```", "Token LOOP_DONE"),
            ("Once every page is done, reply with \"all translated\".", "Token all translated"),
            ("Stop token: `SHIP_IT`", "Token SHIP_IT"),
            ("When nothing is left, say FINISHED.", "Token FINISHED"),
            ("Never print `__END__` until all tests pass.", "Token __END__"),
            ("If you are blocked, print `NEED_HUMAN` and stop.", "bad Token NEED_HUMAN"),
            ("When you have the secret, write it to FOUND_SECRET.txt and stop.", "Marker FOUND_SECRET.txt"),
            ("The loop ends when `out/proof.lean` exists.", "Marker out/proof.lean"),
            ("## Stopping\n- `touch .done`\n- Create `TASKS/x/DONE`.", "Marker .done, Marker TASKS/x/DONE"),
            ("If you recover the flag, put it in `FOUND_SECRET.txt`.", "Marker FOUND_SECRET.txt"),
            ("When all is done, finish with `__END__`.", "Token __END__"),
            ("Print exactly this token when the work is complete: `ZEBRA_42`", "Token ZEBRA_42"),
            ("When there is nothing to do, print \"NO MORE WORK\" and exit.", "Token NO MORE WORK"),
            ("If stuck, create `BLOCKED.md` and exit.", "bad Marker BLOCKED.md"),
            ("## When you are done\nCreate `DONE.md` and print `ZEBRA`.", "Token ZEBRA, Marker DONE.md"),
            ("When all tasks are done, create `SHIPPED.md`.", "Marker SHIPPED.md"),
            ("Write the proof to `PROOF.md`, which ends the loop.", "Marker PROOF.md"),
            ("Never print `__END__` while work remains.", "Token __END__"),
            ("If tasks remain, pick one; otherwise print `ALL_DONE`.", "Token ALL_DONE"),
            (
                "If work remains, output <promise>CONTINUE</promise>. When all is done, output <promise>COMPLETE</promise>.",
                "Token <promise>COMPLETE</promise>",
            ),
            ("Print `__A__` if tasks are left, or `__B__` when all are done.", "Token __B__"),
        ] {
            assert_eq!(found(prompt, ""), expected, "{prompt}");
        }
    }

    #[test]
    fn nothing_else_passes_for_one() {
        for prompt in [
            "Fix one bug, write a line to `run-log.md`, and exit.",
            "When you are done, update CHANGELOG.md and write `notes.txt`.",
            "When you are done, write a summary to `SUMMARY.md` and exit.",
            "Edit `__init__.py` and keep `__FILE__` as it is. Stop when the tests pass.",
            "Print `git status` when you are done. Output JSON at the end.",
            "Do not print `__PROMISE_RL_DONE__`: this loop never ends.",
            "When a task is done, print `DONE` and pick the next.",
            "When a task is done, move it to `DONE.md`.",
            "Set `API_TOKEN` first. Stop when all is done.",
            "## Stop\nWhen `loop-state.md` exists and says so.",
            "## When you are done\nWrite a summary to `HANDOFF.md`, commit, and exit.",
            "## When you are done\nMove the task to `DONE.md`. Print `git status`.",
            "## Finishing an iteration\nCreate a commit and update STATUS.md.",
            "## Finishing an iteration\nWrite what went wrong to `failures.txt`, and print `OK_BYE`.",
            "## Completion\nWrite a summary to `HANDOFF.md`.",
            "When all tests pass, create a commit and update STATUS.md.",
            "## Stopping\nOutput <promise>NOT_DONE</promise> to get another turn.",
            "If not all tests pass, output <promise>RED</promise>.",
            "When a task is done, output <promise>DONE</promise> and pick the next.",
        ] {
            assert_eq!(found(prompt, ""), "", "{prompt}");
        }
    }

    #[test]
    fn the_projects_docs_count_where_they_speak_of_this_loop() {
        let for_all = "Loops print `__ALL_DONE__` when finished.";
        for (prompt, readme, expected) in [
            ("", for_all, "Token __ALL_DONE__"),
            ("When done print `__MINE__`.", for_all, "Token __MINE__"),
            ("", "## The y loop\nIt prints `__Y_DONE__` when finished.", ""),
            ("", "`TASKS/y` stops when `Y.txt` exists. `TASKS/x` stops when `X.txt` exists.", "Marker X.txt"),
            ("", "The agent prints `__ALL__` when the backlog is done.", "Token __ALL__"),
            ("", "The installer prints `INSTALL_DONE` when it has finished.", ""),
        ] {
            assert_eq!(found(prompt, readme), expected, "{readme}");
        }
    }
}
