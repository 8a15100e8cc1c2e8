//! Reads a Markdown plan as a tree of headings and checklist items.

use crate::task::markdown::{self, depth};
use crate::task::{Status, field::margin};

#[derive(Default)]
pub struct Plan<'a> {
    pub items: Vec<Item<'a>>,
    pub sections: Vec<Section<'a>>,
    /// What is under no heading and no item.
    pub top: Vec<Node>,
    /// The lines that belong to no item.
    pub prose: Vec<&'a str>,
}

/// A position in [`Plan::items`] or in [`Plan::sections`].
#[derive(Clone, Copy)]
pub enum Node {
    Item(usize),
    Section(usize),
}

pub struct Section<'a> {
    pub heading: &'a str,
    pub children: Vec<Node>,
}

#[derive(Default)]
pub struct Item<'a> {
    /// Counted from 1.
    pub line: usize,
    pub mark: &'a str,
    pub title: &'a str,
    /// The `2` of `2. [ ] Title`.
    pub list_number: Option<&'a str>,
    pub body: String,
    /// The headings above it, the outermost first.
    pub headings: Vec<&'a str>,
    /// The item that it is indented under.
    pub parent: Option<usize>,
    pub children: Vec<Node>,
}

impl Item<'_> {
    pub fn status(&self) -> Status {
        match self.mark {
            "" => Status::Open,
            "x" | "X" | "✓" | "✔" => Status::Closed,
            "/" => Status::InProgress,
            "-" => Status::Cancelled,
            _ => Status::Draft,
        }
    }
}

impl<'a> Plan<'a> {
    pub fn of(text: &'a str) -> Plan<'a> {
        let mut plan = Plan::default();
        // The depth and position of each item that the current line is indented under.
        let mut items: Vec<(usize, usize)> = Vec::new();
        // The level and position of each heading that it is below.
        let mut sections: Vec<(usize, usize)> = Vec::new();
        for line in markdown::scan(text) {
            if !line.text.trim().is_empty() {
                items.retain(|&(outer, _)| outer < depth(line.text));
            }
            let parent = items.last().map(|&(_, at)| at);
            if let Some((mark, title)) = split_item(line.text).filter(|_| line.is_prose) {
                let headings = sections.iter().map(|&(_, at)| plan.sections[at].heading).collect();
                let list_number = list_number(line.text);
                let at = plan.items.len();
                plan.attach(Node::Item(at), parent, &sections);
                let number = line.index + 1;
                plan.items.push(Item {
                    line: number,
                    mark,
                    title,
                    list_number,
                    headings,
                    parent,
                    ..Item::default()
                });
                items.push((depth(line.text), at));
            } else if let Some(at) = parent {
                plan.items[at].body.extend([line.text, "\n"]);
            } else if let Some((level, heading)) = markdown::heading(line.text).filter(|_| line.is_prose) {
                sections.retain(|&(outer, _)| outer < level);
                let at = plan.sections.len();
                plan.attach(Node::Section(at), None, &sections);
                plan.sections.push(Section { heading, children: Vec::new() });
                sections.push((level, at));
            } else if line.is_prose {
                plan.prose.push(line.text);
            }
        }
        for item in &mut plan.items {
            item.body = dedent(&item.body);
        }
        plan
    }

    fn attach(&mut self, node: Node, item: Option<usize>, sections: &[(usize, usize)]) {
        match (item, sections.last()) {
            (Some(at), _) => self.items[at].children.push(node),
            (None, Some(&(_, at))) => self.sections[at].children.push(node),
            (None, None) => self.top.push(node),
        }
    }

    /// Returns the items of a section and of its subsections, without the items that are indented under them.
    pub fn items_in(&self, nodes: &[Node]) -> Vec<usize> {
        let items = nodes.iter().flat_map(|&node| match node {
            Node::Item(at) => vec![at],
            Node::Section(at) => self.items_in(&self.sections[at].children),
        });
        items.collect()
    }

    pub fn has_heading(&self, heading: &str) -> bool {
        self.sections.iter().any(|section| section.heading == heading)
    }
}

fn list_number(line: &str) -> Option<&str> {
    let (number, _) = line.trim_start().split_once(['.', ')'])?;
    number.parse::<u32>().is_ok().then_some(number)
}

/// Splits a checklist item into the mark between its brackets and its title.
fn split_item(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    let bulleted = markdown::strip_bullet(line);
    let (mark, title) = bulleted.unwrap_or(line).trim_start().strip_prefix('[')?.split_once(']')?;
    let mark = mark.trim();
    // `[x](url)` is a link, `[x]: url` defines one, and `[1]` is a footnote.
    let is_box = match mark {
        "" => true,
        "x" | "X" => !title.starts_with(['(', '[', ':']),
        _ => {
            bulleted.is_some()
                && mark.chars().count() == 1
                && !mark.starts_with(|c: char| c.is_ascii_digit())
                && title.starts_with(char::is_whitespace)
        }
    };
    (is_box && !title.trim().is_empty()).then(|| (mark, title.trim()))
}

/// Removes the common indent, and the blank lines at both ends.
fn dedent(body: &str) -> String {
    let margins = body.split('\n').filter(|line| !line.trim().is_empty()).map(margin);
    let Some(shared) = margins.min_by_key(|margin| margin.len()) else { return String::new() };
    let lines: Vec<&str> = body.split('\n').map(|line| line.strip_prefix(shared).unwrap_or(line)).collect();
    format!("{}\n", lines.join("\n").trim_start_matches('\n').trim_end())
}
