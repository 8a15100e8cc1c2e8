//! Turns the order that a plan states into dependencies, and leaves all else parallel.

use std::collections::{BTreeSet, HashMap};

use super::marks;
use super::plan::{Node, Plan};
use super::stated::{self, Named, Numbers};
use crate::task::Status;

/// Two large phases have as many dependencies as the product of their sizes.
const MAX_DEPENDENCIES: usize = 200_000;

/// Positions in [`Plan::items`].
type Items = BTreeSet<usize>;

/// How an item or a section stands to those beside it.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Unordered,
    /// It follows the step before it.
    Step,
    /// It forms one step with the `[P]` items next to it.
    Parallel,
    /// It forms one step with the sections of other user stories next to it.
    Story(u32),
}

struct Walk<'a> {
    plan: &'a Plan<'a>,
    numbers: Numbers,
    story_needs: HashMap<u32, Vec<u32>>,
    waits: Vec<Named>,
    total: usize,
}

/// Returns what each item waits for, or `None` if that is too much to write.
pub fn dependencies(plan: &Plan) -> Option<Vec<Named>> {
    let mut walk = Walk {
        plan,
        numbers: Numbers::of(plan),
        story_needs: stated::story_needs(plan),
        waits: plan.items.iter().map(|_| Named::default()).collect(),
        total: 0,
    };
    walk.siblings(&plan.top, &Items::new())?;
    Some(walk.waits)
}

impl Walk<'_> {
    fn role(&self, node: Node) -> Role {
        match node {
            Node::Item(at) if !self.numbers.is_numbered(at) => Role::Unordered,
            Node::Item(at) if marks::is_parallel(self.plan.items[at].title) => Role::Parallel,
            Node::Item(_) => Role::Step,
            Node::Section(at) => {
                let section = &self.plan.sections[at];
                let items = self.plan.items_in(&section.children);
                let is_ordered = marks::is_numbered_heading(section.heading)
                    || items.iter().any(|&item| self.numbers.spans_headings(item));
                if items.is_empty() || !is_ordered {
                    return Role::Unordered;
                }
                stated::story_of(self.plan, at).map_or(Role::Step, Role::Story)
            }
        }
    }

    /// Orders `nodes` after `start`, and returns their last items: to wait for those is to wait for all.
    fn siblings(&mut self, nodes: &[Node], start: &Items) -> Option<Items> {
        let mut unordered = Items::new();
        let mut before = start.clone();
        let mut step = Items::new();
        // The last items of each user story in the current step.
        let mut story_ends = HashMap::<u32, Items>::new();
        let mut previous = Role::Unordered;
        for &node in nodes {
            let role = self.role(node);
            match (previous, role) {
                (_, Role::Unordered) => {
                    unordered.extend(self.node(node, start)?);
                    continue;
                }
                (Role::Parallel, Role::Parallel) | (Role::Story(_), Role::Story(_)) => {}
                _ if step.is_empty() => {}
                _ => {
                    before = std::mem::take(&mut step);
                    story_ends.clear();
                }
            }
            previous = role;
            let Role::Story(story) = role else {
                step.extend(self.node(node, &before)?);
                continue;
            };
            // A story follows its own earlier sections, and the earlier stories that it needs.
            let needed = self.story_needs.get(&story).into_iter().flatten().chain([&story]);
            let after: Items = needed.filter_map(|story| story_ends.get(story)).flatten().copied().collect();
            let ends = self.node(node, if after.is_empty() { &before } else { &after })?;
            for earlier in story_ends.insert(story, ends.clone()).unwrap_or_default() {
                step.remove(&earlier);
            }
            step.extend(ends);
        }
        Some(&step | &unordered)
    }

    fn node(&mut self, node: Node, start: &Items) -> Option<Items> {
        let plan = self.plan;
        match node {
            Node::Section(at) => self.siblings(&plan.sections[at].children, start),
            Node::Item(at) => self.item(at, start),
        }
    }

    fn item(&mut self, at: usize, start: &Items) -> Option<Items> {
        let plan = self.plan;
        let item = &plan.items[at];
        let mut named = self.numbers.named_by(plan, at);
        let earlier: Items = named.items.range(..at).chain(start).copied().collect();
        let parts = self.siblings(&item.children, &earlier)?;
        let last_part = parts.last().copied().unwrap_or(at);
        let waits_for_later = named.items.last().is_some_and(|&last| last > last_part);
        // In a plain list, an indent only groups.
        let is_ordered = self.numbers.is_numbered(at) || !earlier.is_empty();
        let has_parts = is_ordered && !parts.is_empty();
        let implied = if has_parts { &parts } else { start };
        named.items.extend(implied);
        self.total += named.items.len();
        let mut ends = if has_parts { Items::new() } else { parts.clone() };
        // A finished item holds nothing back, so what follows it must also wait for what it waited for.
        if item.status().is_over() {
            ends.extend(named.items.range(..=last_part).filter(|&&it| !plan.items[it].status().is_over()));
        }
        if waits_for_later {
            // It steps out of the line, which would otherwise lead back to it.
            ends.extend(implied);
        } else if item.status() != Status::Cancelled {
            ends.insert(at);
        }
        self.waits[at] = named;
        (self.total <= MAX_DEPENDENCIES).then_some(ends)
    }
}
