//! The answers that a runbook needs from a person, and the TOML file that can supply them.

use std::{num::NonZeroU32, ops::RangeInclusive, path::Path};

use anyhow::Result;
use serde::{Deserialize, Deserializer, de::Error};

use crate::config;
use crate::error::{self, usage};
use crate::sys::{console, text};
use crate::words;

pub const DEFAULT_BUDGET: NonZeroU32 = NonZeroU32::new(3).expect("three is not zero");
pub const TRIGGERS: RangeInclusive<usize> = 3..=5;

words! {
    /// How much a supervisor may do.
    Stance, "stance" {
        EscalateOnly = "escalate-only",
        HarnessOnly = "harness-only",
        Autonomous = "autonomous",
    }
}

impl Stance {
    pub fn summary(self) -> &'static str {
        match self {
            Stance::EscalateOnly => "read, interrupt, report",
            Stance::HarnessOnly => "edit the contract and fix infrastructure, never the work",
            Stance::Autonomous => "commit anything outside the forbidden paths",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trigger {
    #[serde(deserialize_with = "non_empty_line")]
    pub signal: String,
    #[serde(deserialize_with = "non_empty_line")]
    pub response: String,
}

impl Trigger {
    /// Formats the trigger for a person, wrapped to the terminal's width if there is one.
    pub fn shown(&self) -> String {
        let options = textwrap::Options::new(console::columns().unwrap_or(usize::MAX))
            .subsequent_indent("      ")
            .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
        let lines = |start, words| textwrap::fill(words, options.clone().initial_indent(start));
        format!("{}\n{}", lines("  - ", &self.signal), lines("    → ", &self.response))
    }
}

/// Sanitizes text into one line, so that no answer can add a section to the runbook.
pub fn one_line(words: &str) -> String {
    text::sanitize_line(&words.lines().map(str::trim).collect::<Vec<_>>().join(" ")).trim().to_owned()
}

fn non_empty_line<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let words = one_line(&String::deserialize(from)?);
    if words.is_empty() { Err(D::Error::custom("this must not be empty")) } else { Ok(words) }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Answers {
    pub golden_rule: String,
    pub triggers: Vec<Trigger>,
    pub stance: Stance,
    pub budget: NonZeroU32,
    pub out_of_scope: Vec<String>,
}

/// The answers known so far.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PartialAnswers {
    pub golden_rule: Option<String>,
    pub triggers: Vec<Trigger>,
    pub stance: Option<Stance>,
    pub budget: Option<NonZeroU32>,
    pub out_of_scope: Option<Vec<String>>,
}

/// Reads the answers from a file. Missing ones come from `known`, or have a default.
pub fn read(path: &Path, known: PartialAnswers) -> Result<Answers> {
    if !path.exists() {
        return Err(usage(format!("there is no file {}", path.display()), "name a TOML file of answers"));
    }
    let as_usage =
        |error: anyhow::Error| usage(format!("{error:#}"), error::hint(&error).unwrap_or_default());
    let given: PartialAnswers = config::read_toml::<PartialAnswers>(path).map_err(as_usage)?.try_into()?;
    let hint = "`crank supervisor init --help` shows a whole file";
    let missing = |key: &str| usage(format!("{}: `{key}` is missing", path.display()), hint);
    let golden_rule = given.golden_rule.or(known.golden_rule).map(|rule| one_line(&rule));
    let golden_rule = golden_rule.filter(|rule| !rule.is_empty()).ok_or_else(|| missing("golden_rule"))?;
    let stance = given.stance.or(known.stance).ok_or_else(|| missing("stance"))?;
    if given.triggers.is_empty() {
        return Err(missing("[[triggers]]"));
    }
    let budget = given.budget.or(known.budget).unwrap_or(DEFAULT_BUDGET);
    let paths = given.out_of_scope.into_iter().chain(known.out_of_scope).flatten();
    let out_of_scope = paths.map(|path| one_line(&path)).filter(|path| !path.is_empty()).collect();
    Ok(Answers { golden_rule, triggers: given.triggers, stance, budget, out_of_scope })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIGGER: &str = "[[triggers]]\nsignal = \"a\\n## b\"\nresponse = 'c'";

    fn parse(source: &str) -> Result<Answers> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, source)?;
        read(file.path(), PartialAnswers::default())
    }

    #[test]
    fn the_budget_and_the_paths_may_be_left_out() {
        let answers = parse(&format!("golden_rule = 'x'\nstance = 'autonomous'\n{TRIGGER}")).unwrap();
        assert_eq!((answers.budget.get(), answers.out_of_scope.len()), (3, 0));
        assert_eq!(answers.triggers[0].signal, "a ## b");
    }

    #[test]
    fn a_bad_answer_is_named() {
        for (source, expected) in [
            ("stance = 'boss'", "allowed: escalate-only, harness-only, autonomous"),
            ("\nbudget = 0", "line 2: budget = 0"),
            ("budgit = 2", "unknown key `budgit`"),
            ("[[triggers]]\nsignal = 'a'", "`response`"),
            ("[[triggers]]\nsignal = ' '\nresponse = 'b'", "must not be empty"),
            ("golden_rule = ' '", "`golden_rule` is missing"),
            ("golden_rule = 'x'", "`stance` is missing"),
            ("golden_rule = 'x'\nstance = 'autonomous'", "`[[triggers]]` is missing"),
        ] {
            let error = parse(source).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
