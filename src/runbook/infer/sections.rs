//! Selects sections of a loop's documents by their headings. No sentence is interpreted as a rule.

use regex_lite::Regex;

use super::docs::Docs;
use crate::runbook::answers::PartialAnswers;
use crate::runbook::markdown::{self, Passage, Section};

const OPENING_LINES: usize = 8;

pub struct Sections {
    /// The first lines of the prompt, for a loop with no section on its mission.
    pub opening: String,
    pub mission: Vec<Section>,
    pub preconditions: Vec<Section>,
    pub stop_conditions: Vec<Section>,
    pub scope: Vec<Section>,
}

/// `Stop` and `When you are done` are missing, because they usually mean one iteration.
pub fn is_stop_heading(heading: &str) -> bool {
    pattern!(r"(?i)^[\d. ]*((stop|exit|completion|success) (conditions?|criteria)|stopping|when to stop|all done\??|(how to stop|stopping) the loop)$")
        .is_match(heading)
}

impl Sections {
    pub fn of(docs: &Docs) -> Sections {
        let under = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<Section> {
            docs.sections.iter().filter(|it| is_wanted(&it.heading) && !it.body.is_empty()).cloned().collect()
        };
        let named = |heading: &Regex| under(&|text| heading.is_match(text));
        let lines: Vec<&str> = docs.prompt.trim().lines().collect();
        // The quotation stops at the end of a paragraph, so that no sentence is cut.
        let end = (1..=lines.len().min(OPENING_LINES)).rfind(|&end| {
            lines.get(end).is_none_or(|next| next.is_empty()) && !lines[end - 1].starts_with('#')
        });
        Sections {
            opening: lines[..end.unwrap_or(lines.len())].join("\n"),
            mission: named(pattern!(
                r"(?i)^[\d. ]*(the |your |current )?(mission|goal|objective|purpose|task)s?$"
            )),
            preconditions: named(pattern!(
                r"(?i)^[\d. ]*(pre-?(conditions|requisites)|before (you start|launch\w*))$"
            )),
            stop_conditions: under(&is_stop_heading),
            scope: named(pattern!(
                r"(?i)^[\d. ]*((out of )?scope|constraints|boundaries|guardrails|hard rules\b.*)$"
            )),
        }
    }
}

/// Reads answers to the interview from the labelled lines under a heading such as `Supervision`.
pub fn known_answers(docs: &Docs) -> PartialAnswers {
    let is_for_supervisor = |it: &&Passage| pattern!(r"(?i)\bsupervis(or|ion|ing)\b").is_match(it.heading());
    let lines: Vec<String> = docs.about_it.iter().filter(is_for_supervisor).map(Passage::statement).collect();
    let values =
        |label: &'static Regex| lines.iter().filter_map(|line| Some(label.captures(line)?.get(1)?.as_str()));
    let forbidden = values(pattern!(r"(?i)^never touch:? ((?:`[^`]+`(?:,|,? and|,? or)? ?)+)"));
    let paths: Vec<String> = forbidden.flat_map(markdown::spans).map(str::to_owned).collect();
    PartialAnswers {
        golden_rule: values(pattern!(r"(?i)^golden rule: (.+)")).next().map(str::to_owned),
        stance: values(pattern!(r"(?i)^stance: `?([\w-]+)")).find_map(|word| word.parse().ok()),
        budget: values(pattern!(r"(?i)^intervention budget: (\d+)")).find_map(|number| number.parse().ok()),
        out_of_scope: (!paths.is_empty()).then_some(paths),
        ..PartialAnswers::default()
    }
}
