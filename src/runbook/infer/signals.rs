//! Finds the stop tokens and stop files that a loop plainly declares. None is ever made up.

use super::{docs::Docs, sections::is_stop_heading};
use crate::runbook::markdown::Quote;
use crate::runbook::signal::{Form, Signal};

fn signals_in(sentence: &str, is_under_stop_heading: bool) -> Vec<(Form, String)> {
    let is_doubtful = pattern!(
        r"(?i)\b(never|not|don.t|next|continue|otherwise|append|move|(a|each|this|the|one) (task|story|item|step|iteration) is)\b"
    );
    if is_doubtful.is_match(sentence) && !pattern!(r"(?i)\b(until|unless) (all|every)").is_match(sentence) {
        return Vec::new();
    }
    let stops_loop = pattern!(
        r"(?i)\b(stop (token|file)|marker file|loop (stops|ends)|(stops|ends) the loop|(if|when|once|until) (all|every|nothing|no )|is empty)"
    )
    .is_match(sentence);
    let is_final = |name: &str| pattern!(r"DONE|COMPLETE|FINISHED|FOUND|SOLVED|STOP|BLOCKED").is_match(name);
    let is_conditional = is_under_stop_heading || pattern!(r"(?i)\b(if|when|once)\b").is_match(sentence);
    let token = pattern!(concat!(
        r"\b(?i:print|emit|output|say|repl(?:y|ie)|respond|finish|token)s?\b(?i:[a-z :]{0,30}?)[`\x22]?",
        r"(<promise>[^<>]+</promise>|\b_*[A-Z][A-Z0-9_]{2,}\b)(?:[^.\w]|\.?$)"
    ));
    let file = pattern!(concat!(
        r"`([\w./-]+)` (?:exists|appears)|`touch ([\w./-]+)`|",
        r"\b(?i:creat|touch|writ|put|stop file|marker file)[a-z :]{0,30}`?([\w./-]*[A-Z]{4}[\w/-]*\.[a-z]+)|",
        r"\b(?i:create|touch|stop file:?|marker file:?)(?: the| an?| empty| file| named)* `([\w./-]+)`"
    ));
    let mut signals = Vec::new();
    for name in token.captures_iter(sentence).map(|found| found[1].to_owned()) {
        let stands_out = is_final(&name) || name.contains(['_', '<']);
        let is_for_more =
            pattern!("CONTINUE|NOT_|INCOMPLETE|(TASK|STORY|ITERATION|STEP)_(DONE|COMPLETE)").is_match(&name);
        let is_marked = is_final(&name) || name.starts_with(['_', '<']);
        if stands_out && !is_for_more && (stops_loop || (is_conditional && is_marked)) {
            signals.push((Form::Token, name));
        }
    }
    for found in file.captures_iter(sentence) {
        let name = found.iter().skip(1).flatten().next().map_or("", |name| name.as_str());
        let is_awaited =
            pattern!(r"(?i)\b(stop|end)s? (when|once) `[^`]+` (exists|appears)").is_match(sentence);
        if (is_awaited || (is_final(name) && (is_conditional || stops_loop)))
            && signals.iter().all(|(_, it)| it != name)
        {
            signals.push((Form::File, name.to_owned()));
        }
    }
    signals
}

pub fn declared(docs: &Docs) -> Vec<Signal> {
    let mut signals: Vec<Signal> = Vec::new();
    for (passage, sentence) in docs.sentences() {
        for (form, name) in signals_in(&sentence, is_stop_heading(passage.heading())) {
            if signals.iter().all(|known| !known.name.ends_with(&name)) {
                signals.push(Signal { form, name, declared: Some(Quote::new(passage, &sentence)) });
            }
        }
    }
    signals
}
