//! Rewrites the fields that only a YAML parser can read, such as a flow mapping or an alias, as `key: value` lines.
//! All other lines stay as they are, so they keep the leniency that strict YAML lacks.

use std::collections::HashSet;

use super::{Document, Problem, field::Field, frontmatter::Fenced, lint, values, yaml};
use crate::sys::encoding;
use crate::words::same_word;

const STANDARD_TAGS: [&str; 7] = ["!!str ", "!!int ", "!!float ", "!!bool ", "!!null ", "!!seq ", "!!map "];

/// Returns the names of the field's anchors (`&`) or aliases (`*`). Either must start a value.
fn marked_names<'f>(field: &'f Field, mark: char) -> impl Iterator<Item = &'f str> {
    let has_brackets = field.value_lines().any(|line| line.contains(['[', '{']));
    let starts_value = move |before: &str| match before.trim_end().chars().next_back() {
        None | Some('[' | '{') => true,
        Some('-' | ':') => before.ends_with(char::is_whitespace),
        Some(last) => last == ',' && has_brackets,
    };
    field.structure_lines().flat_map(move |(.., line)| {
        let marks =
            values::unquoted_chars(line).filter(move |&(at, c)| c == mark && starts_value(&line[..at]));
        marks.filter_map(|(at, _)| yaml::name_at_start(&line[at + 1..]))
    })
}

/// Returns the fields that cannot be read by themselves, line by line.
fn needing_yaml<'f, 'a>(fields: &'f [Field<'a>]) -> Vec<&'f Field<'a>> {
    let is_stray = |field: &Field, starts: &[char]| {
        field.key.is_empty() && field.inline.trim_start().starts_with(starts)
    };
    if fields.first().is_some_and(|first| is_stray(first, &['{'])) {
        return fields.iter().collect();
    }
    let names = |mark| HashSet::<&str>::from_iter(fields.iter().flat_map(|field| marked_names(field, mark)));
    let (anchors, aliases) = (names('&'), names('*'));
    let mut is_continued = false;
    let needs_yaml = |&(at, field): &(usize, &Field)| {
        // A title or a command may well start with `&` or `!!`.
        let is_free_text = ["title", "run", "check"].iter().any(|key| same_word(field.key, key));
        let has_tag = STANDARD_TAGS.iter().any(|tag| field.inline.trim_start().starts_with(tag));
        let is_open = || values::is_left_open(field.value_lines().collect::<String>().trim_start());
        let continues = is_continued;
        is_continued = fields.get(at + 1).is_some_and(|next| next.key.is_empty()) && (continues || is_open());
        continues
            || is_continued
            || is_stray(field, &['?', ':'])
            || field.key.starts_with("? ")
            || (has_tag && !is_free_text && lint::is_known(field.key))
            || marked_names(field, '&').any(|name| !is_free_text || aliases.contains(name))
            || marked_names(field, '*').any(|name| anchors.contains(name))
    };
    fields.iter().enumerate().filter(needs_yaml).map(|(_, field)| field).collect()
}

/// Returns the whole text with those fields rewritten, or `None` if it has none.
pub fn rewrite(text: &str) -> Result<Option<String>, Problem> {
    let Some(fenced) = Fenced::find(text)? else { return Ok(None) };
    let fields = fenced.fields()?;
    let chosen = needing_yaml(&fields);
    let Some(first) = chosen.first().map(|field| field.start) else { return Ok(None) };
    let indexes: HashSet<usize> = chosen.iter().flat_map(|field| field.lines()).collect();
    let lines = Vec::from_iter(encoding::lines(text));
    // Blank lines stand in for the others, so that the parser's errors name the file's own lines.
    let own = |index: usize| if indexes.contains(&index) { encoding::without_end(lines[index]) } else { "" };
    let source = Vec::from_iter((0..fenced.closing).map(own)).join("\n") + "\n";
    let mut entries = yaml::entries(&source).map_err(|cause| Problem::at(first, cause))?;
    if chosen.iter().any(|field| field.key == "<<") {
        let others = fields.iter().filter(|field| !indexes.contains(&field.start));
        let overriding = HashSet::<&str>::from_iter(others.map(|field| field.key));
        entries.retain(|(key, _)| !overriding.contains(key.as_str()));
    }
    let entries = Vec::from_iter(entries.iter().map(|(key, value)| format!("{key}: {value}")));
    // The parser drops comments. What looks like one inside a text is not one.
    let values = entries.concat();
    let is_comment =
        |it: &&str| !it.is_empty() && !values.contains(it.trim_end_matches(['"', '\'', ',', '}']));
    let comments = source.lines().map(|line| values::split_comment(line).1.trim()).filter(is_comment);
    let end = encoding::line_end(text);
    let new: String =
        comments.chain(entries.iter().map(String::as_str)).flat_map(|line| [line, end]).collect();
    let line = |(index, line): (usize, &&str)| match indexes.contains(&index) {
        true if index == first => new.clone(),
        true => String::new(),
        false => (*line).to_owned(),
    };
    Ok(Some(lines.iter().enumerate().map(line).collect()))
}

/// Moves a problem from a line of the rewritten text to the first line of the original that has its key.
pub fn locate(problem: Problem, rewritten: &str, original: &str) -> Problem {
    let line = problem.line.and_then(|number| encoding::lines(rewritten).nth(number - 1));
    let key = line.and_then(|line| line.split(':').next()).map(str::trim);
    let index = key.and_then(|key| encoding::lines(original).position(|line| line.contains(key)));
    Problem { line: index.map(|index| index + 1).or(problem.line), ..problem }
}

impl Document {
    /// Makes the frontmatter editable by lines. It leaves ordinary frontmatter as it is.
    pub(super) fn use_block_style(&mut self) -> Result<(), Problem> {
        if let Some(text) = rewrite(&self.text)? {
            self.text = text;
        }
        Ok(())
    }
}
