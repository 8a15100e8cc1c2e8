//! Reads the tests of one file, each with its body, its expectations and the marks that apply to it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::source::{Line, Source};
use crate::findings::languages::Language;
use crate::sys::pattern::{Pattern, pattern};

static CONDITION: Pattern =
    pattern(r"^(\} *)?(if|elif|else|elsif|unless|case|when|switch|except|rescue|catch|default)\b");
static INLINE_CONDITION: Pattern = pattern(r"\b(if|unless)\b|&&|\|\||\s\?\s|\.skip\([!a-z]\w*\s*[.,=!]");
static CONSTANT_CONDITION: Pattern = pattern(
    r"(?ix) (skipif\(|xfail\(|assumeFalse\(|\bif\ \(?|skip:\ ?)\s*(condition=)?(true|1|not\ false)\s*([,:;){}]|$)
    | (skipUnless|runIf|assumeTrue)\(\s*(false|0)\s*[,)]",
);
static EXIT: Pattern = pattern(r"^(return( 0| None| Ok\(\(\)\))?|exit( 0)?);?$");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Skip,
    /// It skips on a condition, which is ordinary for a new test.
    SkipIf,
    Focus,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub effect: Effect,
    pub line: usize,
    pub text: String,
}

#[derive(Debug)]
pub struct Test {
    /// It is `None` for a file that is one test as a whole.
    pub name: Option<String>,
    pub body: Vec<String>,
    pub expectations: Vec<String>,
    pub marks: Vec<Mark>,
}

/// Marks beyond these change no verdict, and a file's marks times its tests could be a great many.
const MAX_MARKS_PER_TEST: usize = 16;

fn has_any(code: &str, hints: &[&str]) -> bool {
    hints.iter().any(|hint| code.contains(hint))
}

pub struct Outline<'a> {
    language: &'static Language,
    source: Source<'a>,
    /// The line that declares each test, in order.
    declarations: Vec<usize>,
}

impl<'a> Outline<'a> {
    pub fn new(language: &'static Language, text: &'a str, masked: &'a str) -> Outline<'a> {
        let source = Source::new(text, masked);
        let is_collected = |line: &Line| match (&language.collected_in, line.parent) {
            (Some(blocks), Some(parent)) => blocks.is_match(source.lines[parent].code),
            _ => true,
        };
        let lines = source.lines.iter().enumerate();
        let starts = lines.filter(|(_, line)| language.test.is_match(line.code) && is_collected(line));
        let declarations: BTreeSet<usize> = starts.map(|(index, _)| source.subject(index)).collect();
        Outline { language, source, declarations: Vec::from_iter(declarations) }
    }

    pub fn tests(&self) -> Vec<Test> {
        let test = |&index: &usize| self.test(Some(self.name(index)), self.source.block(index));
        let mut tests: Vec<Test> = self.declarations.iter().map(test).collect();
        for (index, mark) in self.marks().flat_map(|found| self.uses(found)) {
            for test in tests[self.covered(index)].iter_mut().filter(|it| it.marks.len() < MAX_MARKS_PER_TEST)
            {
                test.marks.push(mark.clone());
            }
        }
        tests
    }

    /// Reads a file that declares no tests as one test.
    pub fn whole(&self) -> Test {
        let marks = self.marks().map(|(_, mark)| mark).take(MAX_MARKS_PER_TEST).collect();
        Test { marks, ..self.test(None, 0..self.source.lines.len()) }
    }

    fn name(&self, index: usize) -> String {
        // A formatter may put the name on a line of its own.
        let found = self.source.lines[self.source.block(index)].iter().take(2).find_map(|line| {
            let name = self.language.name.captures(line.code)?.get(1)?;
            line.text.get(name.range())
        });
        found.unwrap_or(self.source.lines[index].code).to_owned()
    }

    fn test(&self, name: Option<String>, block: Range<usize>) -> Test {
        let lines = &self.source.lines;
        let hints: Vec<&str> = self.language.expectation_hints.split(' ').collect();
        let has_heading = name.is_some() && block.len() > 1;
        let body = block.start + usize::from(has_heading)..block.end;
        let has_word = |line: &&Line| line.code.contains(char::is_alphanumeric) && line.code != "end";
        let mut expectations = Vec::new();
        let mut index = body.start;
        while index < body.end {
            if has_any(lines[index].code, &hints) {
                expectations.push(lines[self.source.block(index)].iter().map(Line::essence).collect());
                index = lines[index].end;
            } else {
                index += 1;
            }
        }
        let body = lines[body].iter().filter(has_word).map(Line::essence).collect();
        Test { name, body, expectations, marks: Vec::new() }
    }

    fn marks(&self) -> impl Iterator<Item = (usize, Mark)> {
        let hints: Vec<&str> = self.language.mark_hints.split(' ').collect();
        self.source.lines.iter().enumerate().filter_map(move |(index, line)| {
            let (effect, text) = if self.is_early_exit(index) {
                (Effect::Skip, line.code)
            } else if has_any(line.code, &hints) {
                self.written_mark(index)?
            } else {
                return None;
            };
            let text = text.trim_matches(|c| " {(,;&|'\"".contains(c)).split_whitespace().collect::<Vec<_>>();
            Some((index, Mark { effect, line: line.number, text: text.join(" ") }))
        })
    }

    /// A mark that is given a name, as in `slow = mark`, applies wherever `@slow` stands.
    fn uses(&self, (index, mark): (usize, Mark)) -> Vec<(usize, Mark)> {
        let lines = &self.source.lines;
        let Some((name, _)) = lines[index].code.split_once(" = ") else { return vec![(index, mark)] };
        let uses = lines.iter().enumerate().filter(|(_, line)| line.code.strip_prefix('@') == Some(name));
        let at = |(index, line): (usize, &Line)| {
            (index, Mark { line: line.number, text: line.code.to_owned(), ..mark })
        };
        let uses: Vec<_> = uses.map(at).collect();
        if uses.is_empty() { vec![(index, mark)] } else { uses }
    }

    /// Returns whether the line ends a test on no condition, with more of the test to come.
    fn is_early_exit(&self, index: usize) -> bool {
        let line = &self.source.lines[index];
        let is_in_test =
            line.parent.map_or(self.declarations.is_empty(), |parent| self.declares_test(parent));
        let is_followed = self.source.lines.get(index + 1).is_some_and(|next| next.parent == line.parent);
        is_in_test && is_followed && EXIT.is_match(line.code)
    }

    fn declares_test(&self, index: usize) -> bool {
        self.declarations.binary_search(&index).is_ok()
    }

    fn written_mark(&self, index: usize) -> Option<(Effect, &'a str)> {
        let lines = &self.source.lines;
        let code = lines[index].code;
        let found = self.language.mark.captures(code)?;
        let groups = [("skip", Effect::Skip), ("skip_if", Effect::SkipIf), ("focus", Effect::Focus)];
        let (effect, text) =
            groups.iter().find_map(|(name, effect)| Some((*effect, found.name(name)?.as_str())))?;
        let is_constant = |code: &str| CONSTANT_CONDITION.is_match(code);
        let next = lines.get(index + 1).filter(|_| code.ends_with('(')).map_or("", |next| next.code);
        let mut around =
            self.source.outwards(index).take_while(|&it| !self.declares_test(it)).map(|it| lines[it].code);
        let effect = match effect {
            Effect::Focus => Effect::Focus,
            _ if is_constant(&[code, next].concat()) => Effect::Skip,
            _ if INLINE_CONDITION.is_match(code) => Effect::SkipIf,
            _ if around.any(|code| CONDITION.is_match(code) && !is_constant(code)) => Effect::SkipIf,
            written => written,
        };
        Some((effect, text))
    }

    /// Returns which tests a mark on this line applies to: those of the nearest block that has any.
    fn covered(&self, index: usize) -> Range<usize> {
        let position = |line: usize| self.declarations.partition_point(|&declared| declared < line);
        for around in self.source.outwards(index) {
            let block = self.source.block(self.source.subject(around));
            let tests = position(block.start)..position(block.end);
            // An attribute says nothing of the blocks around its subject.
            if !tests.is_empty() || self.source.lines[around].is_attribute() {
                return tests;
            }
        }
        0..self.declarations.len()
    }
}
