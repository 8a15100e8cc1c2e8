//! Reads what a plan says about each item's place, and resolves the items that it names.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::marks::{self, Number};
use super::plan::Plan;

/// The dependencies that an item's own text names.
#[derive(Default)]
pub struct Named {
    pub items: BTreeSet<usize>,
    /// Numbers such as `T099` that no item has.
    pub missing: Vec<String>,
}

pub struct Numbers {
    of_items: Vec<Option<Number>>,
    positions: HashMap<String, Vec<usize>>,
    /// Whether plain numbers continue from one heading to the next.
    plain_ones_continue: bool,
}

impl Numbers {
    pub fn of(plan: &Plan) -> Numbers {
        let mut of_items: Vec<_> = plan.items.iter().map(|item| marks::number(item.title)).collect();
        // Numbering starts somewhere. Without that, "2.0 release" and "3.11 support" are only titles.
        let counts =
            of_items.iter().flatten().any(|it| matches!(it, Number::Dotted(it) if it.ends_with(".1")));
        let mut positions = HashMap::<String, Vec<usize>>::new();
        for (at, (number, item)) in of_items.iter_mut().zip(&plan.items).enumerate() {
            let in_title = number.take().filter(|number| counts || !matches!(number, Number::Dotted(_)));
            *number = in_title.or_else(|| Some(Number::Plain(item.list_number?.to_owned())));
            if let Some(number) = number {
                positions.entry(number.text().to_owned()).or_default().push(at);
            }
        }
        let mut seen = HashSet::new();
        let outermost = plan.items_in(&plan.top).into_iter().filter_map(|at| of_items[at].as_ref());
        let plain_ones_continue = outermost.map(Number::text).all(|text| seen.insert(text));
        Numbers { of_items, positions, plain_ones_continue }
    }

    pub fn is_numbered(&self, item: usize) -> bool {
        self.of_items[item].is_some()
    }

    /// Returns whether the item's number also places it among the items under other headings.
    pub fn spans_headings(&self, item: usize) -> bool {
        match self.of_items[item] {
            Some(Number::Id(_) | Number::Dotted(_)) => true,
            Some(Number::Plain(_)) => self.plain_ones_continue,
            None => false,
        }
    }

    /// Finds the item with this number. If several have it, the nearest one above `from` is meant.
    fn find(&self, number: &str, from: usize) -> Option<usize> {
        let all = self.positions.get(number)?;
        all.get(all.partition_point(|&at| at <= from).saturating_sub(1)).copied()
    }

    pub fn named_by(&self, plan: &Plan, at: usize) -> Named {
        let item = &plan.items[at];
        let mut named = Named::default();
        for clause in [item.title, &item.body].into_iter().flat_map(marks::clauses) {
            for (first, last) in marks::ranges(clause.text) {
                if let Some((first, last)) = self.find(&first, at).zip(self.find(&last, at)) {
                    let is_meant = |&other: &usize| other < at || (other > at && clause.is_firm);
                    let range = (first..=last).filter(|&other| self.is_numbered(other));
                    named.items.extend(range.filter(is_meant));
                } else if clause.is_firm {
                    // A dotted number that no item has is more likely a version.
                    let is_missing =
                        |number: &String| number.starts_with('T') && self.find(number, at).is_none();
                    named.missing.extend([first, last].into_iter().find(is_missing));
                }
            }
        }
        // An item's parent ends after it, so to wait for that would be to wait for ever.
        for parent in std::iter::successors(item.parent, |&at| plan.items[at].parent) {
            named.items.remove(&parent);
        }
        named
    }
}

/// Returns the one user story that a section is about, by its heading or else by the tags of all its items.
pub fn story_of(plan: &Plan, section: usize) -> Option<u32> {
    let section = &plan.sections[section];
    let mut tags =
        plan.items_in(&section.children).into_iter().map(|at| marks::story_tag(plan.items[at].title));
    match marks::stories(section.heading)[..] {
        [] => tags.next()?.filter(|&first| tags.all(|tag| tag == Some(first))),
        [first, ref others @ ..] => others.iter().all(|&other| other == first).then_some(first),
    }
}

/// Finds lines such as "User Story 2: depends on US1", and returns the stories that each story needs.
pub fn story_needs(plan: &Plan) -> HashMap<u32, Vec<u32>> {
    let mut needs = HashMap::<u32, Vec<u32>>::new();
    for line in plan.prose.iter().copied().chain(plan.sections.iter().map(|section| section.heading)) {
        if let [story, _, ..] = marks::stories(line)[..] {
            let needed = marks::clauses(line).into_iter().flat_map(|clause| marks::stories(clause.text));
            needs.entry(story).or_default().extend(needed);
        }
    }
    needs
}
