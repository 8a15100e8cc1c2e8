//! What a plan has produced: its tasks, their graph, and the rounds in which they could run.

use std::collections::HashMap;

use serde::Serialize;

use super::graph::{self, lanes};
use super::schedule::{Entry, schedule};
use crate::queue::{Board, drafts, plan_check};
use crate::sys::text;
use crate::task::Task;
use crate::words::{State, Supervision};

#[derive(Debug, Serialize)]
pub struct Outline<'b> {
    /// By round.
    pub tasks: Vec<OutlinedTask<'b>>,
    /// The tasks of one round can run at the same time. A task in a cycle is in none.
    pub rounds: Vec<Vec<&'b str>>,
    #[serde(skip)]
    graph: Vec<String>,
    #[serde(skip)]
    faults: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct OutlinedTask<'b> {
    id: &'b str,
    title: &'b str,
    supervision: Supervision,
    depends_on: &'b [String],
    touches: &'b [String],
    accept: Option<&'b str>,
    body: String,
    #[serde(skip)]
    task: &'b Task,
}

fn rounds<'b>(tasks: &[&'b Task]) -> Vec<Vec<&'b str>> {
    let entry = |task: &&'b Task| {
        let own = task.depends_on.iter().filter(|id| tasks.iter().any(|other| other.id == **id));
        Entry {
            id: &task.id,
            blockers: own.map(String::as_str).collect(),
            touches: &task.touches,
            ..Entry::default()
        }
    };
    let entries: Vec<Entry> = tasks.iter().map(entry).collect();
    let numbers = schedule(&entries, usize::MAX, &[]);
    let of_round =
        |round| entries.iter().zip(&numbers).filter(move |(_, it)| **it == Some(round)).map(|(it, _)| it.id);
    (1..=numbers.iter().flatten().copied().max().unwrap_or(0))
        .map(|round| of_round(round).collect())
        .collect()
}

fn draw(board: &Board, tasks: &[&Task]) -> Vec<String> {
    let is_own = |id: &str| tasks.iter().any(|task| task.id == id);
    let nodes = graph::around(board, |row| is_own(row.id));
    let rows = lanes::draw(&nodes);
    let width = rows.iter().map(|row| text::width(&row.lines)).max().unwrap_or(0);
    let mut lines = Vec::new();
    for (node, row) in nodes.iter().zip(rows) {
        let outside = if is_own(node.id) {
            String::new()
        } else {
            format!("[{}, not in the plan] ", board.state(node.id).map_or(node.phase_word(), State::word))
        };
        lines.push(format!("{:width$}  {}  {outside}{}", row.lines, node.id, node.title));
        lines.extend(row.below);
    }
    lines
}

impl<'b> Outline<'b> {
    /// Returns `None` unless `id` is a plan.
    pub fn of(board: &'b Board, id: &str) -> Option<Outline<'b>> {
        let mut tasks = drafts::of_plan(&board.list, &board.runs, id)?;
        let rounds = rounds(&tasks);
        let positions: HashMap<&str, usize> = rounds.iter().flatten().copied().zip(0..).collect();
        tasks.sort_by_key(|task| positions.get(&*task.id).copied().unwrap_or(usize::MAX));
        let outline = |&task: &&'b Task| OutlinedTask {
            id: &task.id,
            title: &task.title,
            supervision: task.supervision,
            depends_on: &task.depends_on,
            touches: &task.touches,
            accept: task.accept.as_deref(),
            body: board.project.tasks.document(&task.id).map(|document| document.body()).unwrap_or_default(),
            task,
        };
        let faults = board.runs.of(id).map(|open| plan_check::faults(&board.list, id, &open.run.filed));
        let (graph, faults) = (draw(board, &tasks), faults.unwrap_or_default());
        Some(Outline { tasks: tasks.iter().map(outline).collect(), rounds, graph, faults })
    }

    /// Returns the counts, the graph and the rounds, as lines.
    pub fn overview(&self) -> Vec<String> {
        let (tasks, rounds) =
            (text::pluralize(self.tasks.len(), "task"), text::pluralize(self.rounds.len(), "round"));
        let mut lines = vec![format!("{tasks} in {rounds}"), String::new()];
        lines.extend(self.graph.iter().cloned().chain([String::new()]));
        lines.extend(
            self.rounds.iter().zip(1..).map(|(ids, number)| format!("Round {number}: {}", ids.join(", "))),
        );
        lines.extend(self.faults.iter().map(|fault| format!("It cannot land: {fault}")));
        lines
    }
}

impl OutlinedTask<'_> {
    pub fn heading(&self) -> String {
        format!("{}  {}", self.id, self.title)
    }

    /// Returns its settings as lines. A command is whole, since approving the plan lets it run.
    pub fn settings(&self) -> Vec<String> {
        let task = self.task;
        let allow: Vec<String> = task.allow.iter().map(ToString::to_string).collect();
        let lists = [
            ("depends_on", &task.depends_on),
            ("touches", &task.touches),
            ("labels", &task.labels),
            ("allow", &allow),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let mut summary = vec![task.supervision.to_string(), format!("priority {}", task.priority)];
        summary.extend(
            task.coding_agent.as_ref().or(task.agent_key.as_ref()).into_iter().chain(&task.model).cloned(),
        );
        let mut lines = vec![summary.join(", ")];
        lines.extend(lists.map(|(key, items)| format!("{key}: {}", items.join(", "))));
        lines.extend(task.commands().map(|(key, command)| format!("{key}: {}", command.trim_end())));
        lines
    }

    pub fn body(&self) -> &str {
        self.body.trim()
    }
}
