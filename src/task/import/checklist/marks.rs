//! Finds the marks by which a plan states its order: `T001`, `1.2`, `[P]`, `[US1]`, "Phase 2", "depends on".

use std::sync::LazyLock;

use regex_lite::Regex;

type Pattern = LazyLock<Regex>;

fn compile(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern is valid")
}

static ITEM: Pattern = LazyLock::new(|| {
    let number = r"(T-?\d+(?:\.\d+)*[a-z]?|\d+(?:\.\d+)+[a-z]?)\b|(?:step|task) (\d+(?:\.\d+)*)\b|(\d{1,3})[.)][*_]*\s";
    compile(&format!(r"(?i)^(?:[*_`~\s]|\[(?:P|US\d+)\])*\[?(?:{number})"))
});
static HEADING: Pattern = LazyLock::new(|| {
    let named = r"(?i:phase|step|stage|milestone|part|task|wave)\s+(?:\d+|[A-Z]\b|[IVX]+\b)|(?i:final phase)";
    compile(&format!(r"^\W*(?:{named}|\d{{1,2}}[.)]\s|\d{{1,2}}\.\d{{1,2}}\.?\s)"))
});
static STORY: Pattern = LazyLock::new(|| compile(r"\b(?:(?i:user story) ?|US)(\d+)\b"));
static STORY_TAG: Pattern = LazyLock::new(|| compile(r"\[US(\d+)\]"));
static CLAUSE: Pattern = LazyLock::new(|| {
    let firm = r"depends? (?:up)?on|dependent on|blocked by|(?:depends|dependenc(?:y|ies)|deps?)\**:";
    compile(&format!(r"(?i)(\bnot |\bno |n't )?\b(?:({firm})|(?:after|requires?|needs|builds on|extends)\b)"))
});
static CLAUSE_END: Pattern = LazyLock::new(|| {
    compile(r"(?i)[;\n—]|\.\s| - [a-z]{2}|\b(?:but|before|blocks|parallel|independent|may)")
});
static REFERENCE: Pattern = LazyLock::new(|| {
    let number = r"T-?\d+(?:\.\d+)*[a-z]?|\d+(?:\.\d+)+[a-z]?";
    compile(&format!(r"(?i)\b({number})\b(?:\s*(?:-|–|\.\.|to|through)\s*({number})\b)?"))
});

/// The number at the start of an item, in upper case.
#[derive(Clone, Debug, PartialEq)]
pub enum Number {
    /// `T001` or `Task 1.2`, which count through the whole plan.
    Id(String),
    /// `1.2`, which does so too, unless it is a version or a quantity.
    Dotted(String),
    /// `2.` or `Step 2`, which may start again in each list.
    Plain(String),
}

impl Number {
    pub fn text(&self) -> &str {
        let (Number::Id(text) | Number::Dotted(text) | Number::Plain(text)) = self;
        text
    }
}

pub fn number(title: &str) -> Option<Number> {
    let found = ITEM.captures(title)?;
    let (group, text) = (1..=3).find_map(|group| Some((group, found.get(group)?.as_str().to_uppercase())))?;
    Some(match (text.starts_with('T'), text.contains('.')) {
        (true, _) => Number::Id(text),
        (false, true) if group == 1 => Number::Dotted(text),
        (false, true) => Number::Id(text),
        (false, false) => Number::Plain(text),
    })
}

pub fn is_parallel(title: &str) -> bool {
    title.contains("[P]")
}

pub fn is_numbered_heading(heading: &str) -> bool {
    HEADING.is_match(heading)
}

/// Returns the numbers of the user stories that `text` names.
pub fn stories(text: &str) -> Vec<u32> {
    STORY.captures_iter(text).filter_map(|found| found[1].parse().ok()).collect()
}

pub fn story_tag(title: &str) -> Option<u32> {
    STORY_TAG.captures(title)?[1].parse().ok()
}

/// The words after "depends on", "after" and the like.
pub struct Clause<'a> {
    pub text: &'a str,
    /// Whether it can only mean a dependency. "Passes after T014" does not.
    pub is_firm: bool,
}

pub fn clauses(text: &str) -> Vec<Clause<'_>> {
    let starts: Vec<_> =
        CLAUSE.captures_iter(text).filter_map(|found| Some((found.get(0)?, found))).collect();
    let mut clauses = Vec::new();
    for (at, (words, groups)) in starts.iter().enumerate() {
        let rest = &text[words.end()..starts.get(at + 1).map_or(text.len(), |(next, _)| next.start())];
        let rest = &rest[..CLAUSE_END.find(rest).map_or(rest.len(), |end| end.start())];
        if groups.get(1).is_none() {
            clauses.push(Clause { text: until_closed(rest), is_firm: groups.get(2).is_some() });
        }
    }
    clauses
}

/// Cuts the text at a bracket that closes around it.
fn until_closed(text: &str) -> &str {
    let mut open = 0;
    let end = text.find(|c| {
        open += i32::from(c == '(') - i32::from(c == ')');
        open < 0
    });
    &text[..end.unwrap_or(text.len())]
}

/// Returns the first and last number of each range in `text`. A single number is both.
pub fn ranges(text: &str) -> Vec<(String, String)> {
    let range = |found: regex_lite::Captures| {
        let last = found.get(2).map_or(&found[1], |last| last.as_str());
        (found[1].to_uppercase(), last.to_uppercase())
    };
    REFERENCE.captures_iter(text).map(range).collect()
}
