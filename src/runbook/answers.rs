//! The answers that a runbook needs from the user, and the TOML file that can supply them.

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
            Stance::EscalateOnly => "may read, interrupt and report",
            Stance::HarnessOnly => "may also edit instructions and fix tools, never the work",
            Stance::Autonomous => "may commit anything outside the forbidden paths",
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

/// What the user says about the loop itself. Each value replaces what crank found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Corrections {
    pub launch: Option<LaunchAnswer>,
    /// Zero means that there is no cap.
    pub max_iterations: Option<u32>,
    pub stop_tokens: Option<Vec<String>>,
    pub stop_files: Option<Vec<String>>,
    pub state_files: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchAnswer {
    Command(String),
    Generate,
    Unknown,
}

/// The answers known so far, with the keys of the answers file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PartialAnswers {
    pub golden_rule: Option<String>,
    pub triggers: Vec<Trigger>,
    pub stance: Option<Stance>,
    pub budget: Option<NonZeroU32>,
    pub out_of_scope: Option<Vec<String>>,
    pub launch: Option<String>,
    pub generate_launch: bool,
    pub max_iterations: Option<u32>,
    pub stop_tokens: Option<Vec<String>>,
    pub stop_files: Option<Vec<String>>,
    pub state_files: Option<Vec<String>>,
}

fn lines_of(entries: &[String]) -> Vec<String> {
    entries.iter().map(|entry| one_line(entry)).filter(|entry| !entry.is_empty()).collect()
}

fn corrections(given: &PartialAnswers, path: &Path) -> Result<Corrections> {
    let launch = match (given.launch.as_deref().map(str::trim), given.generate_launch) {
        (Some(_), true) => {
            let message = format!("{}: both `launch` and `generate_launch` are set", path.display());
            return Err(usage(message, "remove one of them"));
        }
        (Some(""), false) => Some(LaunchAnswer::Unknown),
        (Some(command), false) => Some(LaunchAnswer::Command(text::sanitize(command))),
        (None, generate) => generate.then_some(LaunchAnswer::Generate),
    };
    Ok(Corrections {
        launch,
        max_iterations: given.max_iterations,
        stop_tokens: given.stop_tokens.as_deref().map(lines_of),
        stop_files: given.stop_files.as_deref().map(lines_of),
        state_files: given.state_files.as_deref().map(lines_of),
    })
}

/// Reads the answers from a file. Missing ones come from `known`, or have a default.
pub fn read(path: &Path, known: PartialAnswers) -> Result<(Answers, Corrections)> {
    if !path.exists() {
        return Err(usage(format!("there is no file {}", path.display()), "name a TOML file of answers"));
    }
    let as_usage =
        |error: anyhow::Error| usage(format!("{error:#}"), error::hint(&error).unwrap_or_default());
    let given: PartialAnswers = config::read_toml::<PartialAnswers>(path).map_err(as_usage)?.try_into()?;
    let corrections = corrections(&given, path)?;
    let hint = "`crank supervisor init --help` shows an example file";
    let missing = |key: &str| usage(format!("{}: `{key}` is missing", path.display()), hint);
    let golden_rule = given.golden_rule.or(known.golden_rule).map(|rule| one_line(&rule));
    let golden_rule = golden_rule.filter(|rule| !rule.is_empty()).ok_or_else(|| missing("golden_rule"))?;
    let stance = given.stance.or(known.stance).ok_or_else(|| missing("stance"))?;
    if given.triggers.is_empty() {
        return Err(missing("[[triggers]]"));
    }
    let budget = given.budget.or(known.budget).unwrap_or(DEFAULT_BUDGET);
    let paths: Vec<String> = given.out_of_scope.into_iter().chain(known.out_of_scope).flatten().collect();
    let out_of_scope = lines_of(&paths);
    Ok((Answers { golden_rule, triggers: given.triggers, stance, budget, out_of_scope }, corrections))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIGGER: &str = "[[triggers]]\nsignal = \"a\\n## b\"\nresponse = 'c'";

    fn parse(source: &str) -> Result<Answers> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, source)?;
        Ok(read(file.path(), PartialAnswers::default())?.0)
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
            ("max_iterations = -1", "line 1: max_iterations = -1"),
            ("launch = 'x'\ngenerate_launch = true", "both `launch` and `generate_launch`"),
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
