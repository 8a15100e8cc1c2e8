//! The task file of a plan. Its body is the goal.

use super::{NewTask, markdown};
use crate::sys::text;

const TITLE_COLUMNS: usize = 72;

impl NewTask {
    pub fn plan(goal: &str) -> NewTask {
        let first_line = || goal.lines().map(str::trim).find(|line| line.contains(char::is_alphanumeric));
        let name = markdown::first_heading(goal).or_else(|| first_line().map(str::to_owned));
        NewTask {
            title: format!("Plan: {}", text::truncate(name.as_deref().unwrap_or(goal.trim()), TITLE_COLUMNS)),
            is_plan: true,
            body: goal.to_owned(),
            ..NewTask::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Document, parse};

    #[test]
    fn any_goal_becomes_the_body_and_names_the_plan() {
        let rows = [
            ("Add CSV export\n", "Plan: Add CSV export"),
            ("\nIntro\n\n# Billing\nMore\n", "Plan: Billing"),
            ("---\nrun: touch x\n---\n# Spec\n", "Plan: Spec"),
        ];
        for (goal, title) in rows {
            let text = NewTask::plan(goal).text();
            let task = parse("p", text.as_bytes()).unwrap();
            assert_eq!((&*task.title, task.is_plan, task.run), (title, true, None));
            assert_eq!(Document::decode(text.as_bytes()).unwrap().body(), goal);
        }
    }
}
