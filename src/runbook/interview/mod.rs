//! Asks, one question at a time, for what the loop's files do not say.

mod confirm;

use std::num::NonZeroU32;

use anyhow::Result;

use super::answers::{Answers, DEFAULT_BUDGET, PartialAnswers, Stance, TRIGGERS, Trigger, one_line};
use super::examples::{Catalogue, Example, PATHS};
use crate::error::Exit;
use crate::sys::console;

pub struct Interview<'a> {
    print: &'a dyn Fn(&str),
    /// Reads one reply. Returns `None` at the end of input.
    ask: &'a dyn Fn(&str) -> Result<Option<String>>,
}

pub const IN_TERMINAL: Interview = Interview { print: &console::say, ask: &console::ask };

/// Returns the menu entries that a reply picks, or `None` if the reply is free text.
fn picks<'a, T>(reply: &str, menu: &'a [T]) -> Option<Result<Vec<&'a T>, String>> {
    let words: Vec<&str> = reply.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let entry = |word: &&str| {
        let found = word.parse::<usize>().ok().and_then(|number| menu.get(number.checked_sub(1)?));
        found.ok_or_else(|| format!("There is no entry {word}. Choose from 1 to {}.", menu.len()))
    };
    let are_numbers =
        !words.is_empty() && words.iter().all(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    are_numbers.then(|| words.iter().map(entry).collect())
}

fn pick_one<'a, T>(reply: &str, menu: &'a [T]) -> Option<Result<&'a T, String>> {
    Some(picks(reply, menu)?.and_then(|picked| match picked[..] {
        [one] => Ok(one),
        _ => Err("Choose only one.".to_owned()),
    }))
}

fn free_text(reply: &str) -> Result<String, String> {
    if reply.is_empty() {
        return Err("This question needs an answer. Press Ctrl-C to quit without writing.".to_owned());
    }
    Ok(reply.to_owned())
}

/// Splits a reply at spaces and commas. An entry with a space in it is quoted as in a shell.
fn split_list(reply: &str) -> Result<Vec<String>, String> {
    let words = shlex::split(&reply.replace(',', " ")).ok_or("A quotation mark is not closed.")?;
    Ok(words.into_iter().filter(|word| !word.is_empty()).collect())
}

/// Returns the triggers that the picked examples add to those already chosen.
fn new_triggers(picked: &[&Example], chosen: &[Trigger]) -> Result<Vec<Trigger>, String> {
    let mut new = Vec::new();
    for example in picked {
        let trigger = Trigger { signal: example.signal.into(), response: example.response.into() };
        if !chosen.contains(&trigger) && !new.contains(&trigger) {
            new.push(trigger);
        }
    }
    match chosen.len() + new.len() {
        _ if new.is_empty() => Err("You have already chosen that.".to_owned()),
        total if total > *TRIGGERS.end() => {
            Err(format!("That makes {total} triggers, and the limit is five."))
        }
        _ => Ok(new),
    }
}

impl Interview<'_> {
    fn menu(&self, question: &str, entries: impl IntoIterator<Item = impl AsRef<str>>) {
        (self.print)(&format!("\n{question}"));
        for (at, entry) in entries.into_iter().enumerate() {
            (self.print)(&format!("{:>4}  {}", at + 1, entry.as_ref()));
        }
    }

    /// Asks until `read` accepts the reply.
    fn ask_until<T>(&self, prompt: &str, read: impl Fn(&str) -> Result<T, String>) -> Result<T> {
        loop {
            let Some(reply) = (self.ask)(prompt)? else {
                (self.print)("");
                return Err(
                    Exit::Cancelled.because("the interview was cancelled, and nothing was written", "")
                );
            };
            match read(&one_line(&reply)) {
                Ok(answer) => return Ok(answer),
                Err(error) => (self.print)(&error),
            }
        }
    }

    pub fn which_loop(&self, names: &[String]) -> Result<String> {
        self.menu("Which loop is the runbook for?", names);
        self.ask_until("Number or name:", |reply| match names.iter().find(|name| *name == reply) {
            Some(name) => Ok(name.clone()),
            None => pick_one(reply, names).unwrap_or(Err("No loop has that name.".to_owned())).cloned(),
        })
    }

    fn golden_rule(&self, examples: &[&str]) -> Result<String> {
        self.menu("What is the supervisor's golden rule, in one line?", examples);
        self.ask_until("A number, or your own rule:", |reply| match pick_one(reply, examples) {
            Some(picked) => picked.map(|rule| (*rule).to_owned()),
            None => free_text(reply),
        })
    }

    fn triggers(&self, catalogue: &Catalogue) -> Result<Vec<Trigger>> {
        enum TriggerReply {
            Enough,
            Examples(Vec<Trigger>),
            Signal(String),
        }
        let question = "When should it step in? Give three to five triggers (a signal and a response).";
        self.menu(question, catalogue.triggers.iter().map(|example| example.label));
        let mut chosen: Vec<Trigger> = Vec::new();
        while chosen.len() < *TRIGGERS.end() {
            let count = chosen.len();
            let enough = TRIGGERS.contains(&count);
            let or_finish = if enough { " (Enter to finish)" } else { "" };
            let prompt = format!("Trigger {}: numbers, or your own signal{or_finish}:", count + 1);
            let reply = self.ask_until(&prompt, |reply| match picks(reply, catalogue.triggers) {
                None if reply.is_empty() && enough => Ok(TriggerReply::Enough),
                None if reply.is_empty() => Err(format!("Give at least three triggers. You have {count}.")),
                None => Ok(TriggerReply::Signal(reply.to_owned())),
                Some(picked) => new_triggers(&picked?, &chosen).map(TriggerReply::Examples),
            })?;
            match reply {
                TriggerReply::Enough => break,
                TriggerReply::Examples(new) => {
                    for trigger in &new {
                        (self.print)(&trigger.shown());
                    }
                    chosen.extend(new);
                }
                TriggerReply::Signal(signal) => {
                    chosen.push(Trigger {
                        signal,
                        response: self.ask_until("What the supervisor should do then:", free_text)?,
                    });
                }
            }
        }
        Ok(chosen)
    }

    fn stance(&self) -> Result<Stance> {
        let entries = Stance::ALL.iter().map(|stance| format!("{stance:<14} {}", stance.summary()));
        self.menu("How much may the supervisor do?", entries);
        self.ask_until("Stance, by number or name:", |reply| match pick_one(reply, Stance::ALL) {
            Some(picked) => picked.copied(),
            None => free_text(reply)?.parse(),
        })
    }

    fn budget(&self) -> Result<NonZeroU32> {
        (self.print)(
            "\nHow many interventions may it make before it stops and reports?\n   \
             1  you want to hear of the first problem\n   \
             3  an evening's run\n  \
             10  a weekend, with triggers that you trust",
        );
        self.ask_until(&format!("Budget, any number [{DEFAULT_BUDGET}]:"), |reply| match reply {
            "" => Ok(DEFAULT_BUDGET),
            _ => reply.parse().map_err(|_| "Give a whole number, 1 or more.".to_owned()),
        })
    }

    fn paths(&self) -> Result<Vec<String>> {
        let entries = PATHS.iter().map(|(path, why)| format!("{path:<14} {why}"));
        self.menu("Which paths must the supervisor never change?", entries);
        self.ask_until("Numbers and your own paths (Enter for none):", |reply| {
            let path = |word: &String| match pick_one(word, PATHS) {
                Some(picked) => picked.map(|(path, _)| (*path).to_owned()),
                None => Ok(word.clone()),
            };
            split_list(reply)?.iter().map(path).collect()
        })
    }

    /// Asks for what is not `known`.
    pub fn conduct(&self, known: PartialAnswers, catalogue: &Catalogue) -> Result<Answers> {
        let golden_rule =
            if let Some(rule) = known.golden_rule { rule } else { self.golden_rule(catalogue.golden_rules)? };
        let triggers = self.triggers(catalogue)?;
        let stance = if let Some(stance) = known.stance { stance } else { self.stance()? };
        let budget = if let Some(budget) = known.budget { budget } else { self.budget()? };
        let out_of_scope = if let Some(paths) = known.out_of_scope { paths } else { self.paths()? };
        Ok(Answers { golden_rule, triggers, stance, budget, out_of_scope })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::runbook::examples::{FOR_FLEET, FOR_LOOP};

    /// Conducts an interview with these replies, and also returns what it printed.
    fn conduct(known: PartialAnswers, replies: &[&str]) -> (Result<Answers>, String) {
        let replies = RefCell::new(replies.iter());
        let output = RefCell::new(String::new());
        let interview = Interview {
            print: &|words| output.borrow_mut().extend([words, "\n"]),
            ask: &|_| Ok(replies.borrow_mut().next().map(ToString::to_string)),
        };
        (interview.conduct(known, &FOR_LOOP), output.take())
    }

    #[test]
    fn a_reply_that_does_not_fit_is_explained_and_asked_again() {
        let replies =
            ["", "9", "2", "1 1", "", "1", "2 3 4 5 6", "2,3", "", "boss", "1", "0", "7", "'a", "1 'b c/'"];
        let (answers, output) = conduct(PartialAnswers::default(), &replies);
        let answers = answers.unwrap();
        assert_eq!(answers.golden_rule, FOR_LOOP.golden_rules[1]);
        assert_eq!(answers.triggers.len(), 3);
        assert_eq!(answers.stance, Stance::EscalateOnly);
        assert_eq!(answers.budget.get(), 7);
        assert_eq!(answers.out_of_scope, ["src/", "b c/"]);
        for error in
            ["needs an answer", "no entry 9", "at least three", "already", "makes 6", "`boss`", "1 or more"]
        {
            assert!(output.contains(error), "{error}: {output}");
        }
    }

    #[test]
    fn what_is_known_is_not_asked_and_the_fifth_trigger_is_the_last() {
        let known = PartialAnswers {
            golden_rule: Some("Mine.".into()),
            stance: Some(Stance::Autonomous),
            ..PartialAnswers::default()
        };
        let (answers, output) = conduct(known, &["1 2 3 4", "3 red builds", "Escalate.", "", ""]);
        let answers = answers.unwrap();
        assert_eq!(answers.triggers[4].signal, "3 red builds");
        assert_eq!(answers.triggers[4].response, "Escalate.");
        assert_eq!(answers.budget, DEFAULT_BUDGET);
        assert!(!output.contains("golden rule") && !output.contains("How much"), "{output}");
    }

    #[test]
    fn the_end_of_input_cancels() {
        assert_eq!(Exit::of(&conduct(PartialAnswers::default(), &["1"]).0.unwrap_err()), Exit::Cancelled);
    }

    #[test]
    fn every_menu_entry_fits_a_line_of_eighty_columns() {
        for catalogue in [FOR_LOOP, FOR_FLEET] {
            for entry in catalogue.triggers.iter().map(|example| &example.label).chain(catalogue.golden_rules)
            {
                assert!(crate::sys::text::width(entry) <= 74, "{entry}");
            }
        }
    }
}
