//! The part of a prompt that only a plan's agent gets.

use crate::task::Task;

pub const CARRY_ON: &str = "Any drafts that you have filed are listed above. Continue from there.";

/// `limit` is how many tasks a plan may have. `check` is the project's.
pub fn instructions(limit: usize, check: Option<&str>, drafts: &[&Task], turned_down: &[&Task]) -> String {
    let check = check
        .map(|check| format!(" Each must leave `{check}` passing, so a task brings its own tests."))
        .unwrap_or_default();
    let describe = |task: &&Task| match task.depends_on.join(", ") {
        after if after.is_empty() => format!("- {}: {}\n", task.id, task.title),
        after => format!("- {}: {} (after {after})\n", task.id, task.title),
    };
    let mut so_far = match drafts.iter().map(describe).collect::<String>() {
        none if none.is_empty() => none,
        lines => format!(
            "\n## Your drafts so far\n\n{lines}\n`crank task show ID` prints one. A person may have edited it.\n"
        ),
    };
    if !turned_down.is_empty() {
        let lines: String = turned_down.iter().map(describe).collect();
        so_far +=
            &format!("\n## Turned down\n\nA person has cancelled these, so leave that work out.\n\n{lines}");
    }
    format!(
        "## How to plan\n\n\
         Your job is to plan the work above, and not to do it. Read the code, and change none of it. Then file at most \
         {limit} tasks, each with this shell command:\n\n\
         ```sh\n\
         crank add 'TITLE' --id short-name --body 'TEXT' --depends-on id,id --touches 'glob,glob' --accept 'COMMAND'\n\
         ```\n\n\
         - Keep each task small: one agent, in one sitting, and one commit that can land by itself.{check}\n\
         - That agent has not seen what you have read. In `--body`, say what to change and where, and list the criteria \
         by which it is done. `--body -` reads it from standard input.\n\
         - Make the tasks as parallel as they can be. Give `--depends-on` only for a task whose result this one needs. \
         It may name one that you file later.\n\
         - `--touches` lists the files that it will change. Tasks that share one do not run at the same time.\n\
         - Where you can, give `--accept`: a command that fails now, and passes once the task is done.\n\n\
         To change a task, file all of it again under the same `--id`. To drop one, run `crank cancel ID`.\n{so_far}"
    )
}

/// The line that says how to report a finished plan.
pub const DONE: &str = "`crank done --note \"THE APPROACH, AND WHAT YOU ASSUMED\"` when the plan is complete. crank then \
    makes sure that every dependency exists and that there is no cycle, and a person approves it. Add `--no-changes` \
    if the goal needs no task.";
