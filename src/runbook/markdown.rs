//! Splits a Markdown document into passages and sections.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::sys::text;

const MAX_QUOTE_COLUMNS: usize = 600;
const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);

/// A paragraph, list item or table row.
#[derive(Clone, Debug, Default)]
pub struct Passage {
    /// The document, from the top of the repository.
    pub source: String,
    /// Outermost first.
    pub headings: Vec<String>,
    /// For a list item, the line that introduces the list, such as `Never touch:`.
    pub lead: String,
    /// One line, with code spans in backticks and no other markup.
    pub text: String,
    /// The original text, for a command that was written without backticks.
    pub raw: String,
    /// The code block that follows it.
    pub code: Option<String>,
}

impl Passage {
    pub fn heading(&self) -> &str {
        self.headings.last().map_or("", String::as_str)
    }

    /// Joins its lead, its text and a one-line code block into something that can be quoted.
    pub fn statement(&self) -> String {
        let code = self.code.as_deref().filter(|code| !code.contains('\n')).map(|code| format!("`{code}`"));
        format!("{} {} {}", self.lead, self.text, code.unwrap_or_default()).trim().to_owned()
    }

    /// Returns the statement with the headings above it and all of its code.
    pub fn with_context(&self) -> String {
        let code = self.code.as_deref().unwrap_or_default();
        format!("{}\n{} {}\n{code}", self.headings.join("\n"), self.lead, self.text)
    }

    pub fn sentences(&self) -> Vec<String> {
        let statement = self.statement();
        let mut sentences = Vec::new();
        let mut start = 0;
        for end in pattern!(r"[.!?] [A-Z`]").find_iter(&statement).map(|found| found.start() + 1) {
            if statement[..end].matches('`').count().is_multiple_of(2) {
                sentences.push(statement[start..end].trim().to_owned());
                start = end;
            }
        }
        sentences.push(statement[start..].trim().to_owned());
        sentences
    }
}

/// Text from a document, with the document's path.
#[derive(Clone, Debug)]
pub struct Quote {
    pub text: String,
    pub source: String,
}

impl Quote {
    pub fn new(passage: &Passage, words: &str) -> Quote {
        Quote { text: text::truncate(words, MAX_QUOTE_COLUMNS), source: passage.source.clone() }
    }
}

/// A heading with all that is under it, exactly as written.
#[derive(Clone, Debug)]
pub struct Section {
    pub source: String,
    pub heading: String,
    pub body: String,
}

pub fn sections(source: &str, document: &str) -> Vec<Section> {
    let mut headings = Vec::new();
    for (event, range) in Parser::new_ext(document, OPTIONS).into_offset_iter() {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            headings.push((level, range));
        }
    }
    let section = |(at, (level, range)): (usize, &(HeadingLevel, Range<usize>))| {
        // A title's section stops at the first heading below it, or it would be the whole document.
        let next = headings[at + 1..].iter().find(|(other, _)| other <= level || *level == HeadingLevel::H1);
        let body = document.get(range.end..next.map_or(document.len(), |(_, next)| next.start));
        let heading = document[range.clone()].lines().next().unwrap_or_default();
        Section {
            source: source.to_owned(),
            heading: heading.trim_matches(['#', '*', ':', ' ']).to_owned(),
            body: body.unwrap_or_default().trim_matches('\n').trim_end_matches(['\n', '-', ' ']).to_owned(),
        }
    };
    headings.iter().enumerate().map(section).collect()
}

/// Splits a code block into shell commands. A loop is one command, and each keeps the exports before it.
pub fn shell_commands(block: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut current = String::new();
    let mut exports = String::new();
    // A whole script in a document is an example, and not something to type.
    for line in block.lines().filter(|_| !block.starts_with("#!")) {
        let is_output = block.starts_with("$ ") && !line.starts_with("$ ");
        if current.is_empty() && (is_output || line.is_empty() || line.starts_with('#')) {
            continue;
        }
        current += &pattern!(r#"^\$ |\s+# [^'"]*$"#).replace_all(line, "");
        current.push('\n');
        let is_in_loop = pattern!(r"^(while|until|for) ").is_match(&current)
            && pattern!(r"(?m)(^|;)\s*done\b").find_iter(&current).count()
                < pattern!(r"(?m)(^|;)\s*do\b").find_iter(&current).count().max(1);
        if current.starts_with("export ") {
            exports += &std::mem::take(&mut current);
        } else if !is_in_loop && !line.ends_with('\\') {
            commands.push(format!("{exports}{}", std::mem::take(&mut current).trim()));
        }
    }
    commands
}

/// Returns the contents of the code spans in a line.
pub fn spans(line: &str) -> impl Iterator<Item = &str> {
    line.split('`').skip(1).step_by(2)
}

#[derive(Default)]
struct Reader<'a> {
    document: &'a str,
    source: String,
    /// Where `words` came from.
    span: Option<Range<usize>>,
    passages: Vec<Passage>,
    headings: Vec<(HeadingLevel, String)>,
    /// One for each list that is open.
    leads: Vec<String>,
    /// The passage that a list or code block would now belong to.
    open: Option<usize>,
    words: String,
}

impl Reader<'_> {
    fn take_line(&mut self) -> String {
        text::sanitize_line(std::mem::take(&mut self.words).trim()).into_owned()
    }

    fn push(&mut self, text: String, code: Option<String>) {
        let headings = self.headings.iter().map(|(_, heading)| heading.clone()).collect();
        let lead = self.leads.last().cloned().unwrap_or_default();
        self.open = code.is_none().then_some(self.passages.len());
        let span = self.span.take();
        let raw = if code.is_none() { span.and_then(|span| self.document.get(span)) } else { None };
        let raw = text::sanitize(raw.unwrap_or_default());
        self.passages.push(Passage { source: self.source.clone(), headings, lead, text, raw, code });
    }

    fn end_passage(&mut self) {
        let line = self.take_line();
        if !line.is_empty() {
            self.push(line, None);
        }
    }

    fn start_list(&mut self) {
        self.end_passage();
        // A line that introduces a list means nothing alone, so it is attached to each item.
        let introduces = self.open.take().is_some_and(|at| self.passages[at].text.ends_with(':'));
        let lead = if introduces { self.passages.pop() } else { None };
        self.leads.push(lead.map(|passage| passage.statement()).unwrap_or_default());
    }

    fn end_code(&mut self) {
        let code = text::sanitize(std::mem::take(&mut self.words).trim());
        match self.open.take() {
            Some(at) => self.passages[at].code = Some(code),
            None => self.push(String::new(), Some(code)),
        }
    }

    fn read(&mut self, event: Event) {
        match event {
            Event::Text(words) | Event::InlineHtml(words) => self.words += &words,
            Event::Html(words) if !words.trim_start().starts_with("<!--") => self.words += &words,
            Event::Code(code) => self.words += &format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak => self.words.push(' '),
            Event::Start(Tag::TableCell) if !self.words.is_empty() => self.words += ": ",
            Event::Start(Tag::List(_)) => self.start_list(),
            Event::End(TagEnd::List(_)) => drop(self.leads.pop()),
            Event::End(TagEnd::CodeBlock) => self.end_code(),
            Event::End(TagEnd::TableHead | TagEnd::MetadataBlock(_)) => self.words.clear(),
            Event::End(TagEnd::Heading(level)) => {
                let heading = self.take_line();
                self.headings.retain(|(above, _)| *above < level);
                self.headings.push((level, heading));
                self.open = None;
            }
            Event::Start(Tag::CodeBlock(_) | Tag::Heading { .. })
            | Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableRow | TagEnd::HtmlBlock) => {
                self.end_passage();
            }
            _ => {}
        }
    }
}

pub fn passages(source: &str, document: &str) -> Vec<Passage> {
    let mut reader = Reader { document, source: source.to_owned(), ..Reader::default() };
    for (event, range) in Parser::new_ext(document, OPTIONS).into_offset_iter() {
        if matches!(event, Event::Text(_) | Event::Code(_) | Event::InlineHtml(_)) {
            let so_far = if reader.words.is_empty() { None } else { reader.span.take() };
            reader.span = Some(so_far.map_or(range.start, |span| span.start)..range.end);
        }
        match event {
            // Markdown reads a bare `__DONE__` as bold, but the underscores are part of the token.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong)
                if document[range.start..].starts_with("__") =>
            {
                reader.words += "__";
            }
            // Markdown also reads the middle of `src/*/old/*` as italics.
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                reader.words.extend(document[range.start..].chars().next());
            }
            event => reader.read(event),
        }
    }
    reader.passages
}

#[cfg(test)]
mod tests {
    #[test]
    fn passages_keep_their_headings_leads_and_code() {
        let document =
            "# A\n## B\nNever **touch**:\n- `x/`\n- y\n\n## C\nPrint __DONE__\nor:\n```\nEND\n```\n";
        let found: Vec<_> = super::passages("f", document)
            .iter()
            .map(|passage| format!("{}: {}", passage.headings.join(">"), passage.statement()))
            .collect();
        assert_eq!(found, ["A>B: Never touch: `x/`", "A>B: Never touch: y", "A>C: Print __DONE__ or: `END`"]);
    }

    #[test]
    fn a_section_keeps_its_text_and_its_subsections() {
        let sections = super::sections("f", "# T\nIntro\n## A:\n1. *x*\n### B\n```\n# y\n```\n\n---\n## C");
        let found: Vec<_> = sections.iter().map(|it| format!("{}={}", it.heading, it.body)).collect();
        assert_eq!(found, ["T=Intro", "A=1. *x*\n### B\n```\n# y\n```", "B=```\n# y\n```", "C="]);
    }

    proptest::proptest! {
        #[test]
        fn any_document_gives_statements_of_one_line(document in "([-#>|`_*:.é A\n\r]|```|\n\n|<a>){0,60}") {
            assert!(super::sections("f", &document).iter().all(|it| !it.heading.contains('\n')));
            for passage in super::passages("f", &document) {
                assert!(passage.sentences().iter().all(|sentence| !sentence.contains('\n')));
            }
        }
    }
}
