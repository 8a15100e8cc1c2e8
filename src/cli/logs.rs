//! `crank logs`: prints the output of a task's latest run, or what its agent said and ran.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::{Format, TaskQuery};
use crate::agent::{Entry, EntryKind, transcript::Transcript};
use crate::error::failure;
use crate::project::Project;
use crate::queue::Runs;
use crate::run::Run;
use crate::sys::{console, files, text};

#[derive(Args, Debug)]
pub struct LogsArgs {
    #[command(flatten)]
    query: TaskQuery,
    /// Show what the agent said and ran, with each command's result
    #[arg(long)]
    transcript: bool,
}

/// One line of `--transcript --json`.
#[derive(Serialize)]
struct Row<'a> {
    attempt: usize,
    agent: &'a str,
    #[serde(flatten)]
    entry: &'a Entry,
}

pub fn run(project: &Project, args: LogsArgs) -> Result<()> {
    let ids = args.query.tasks.list(project);
    args.query.format.each(&ids, |id| {
        if ids.len() > 1 {
            console::print(&format!("==> {id} <=="))?;
        }
        print(project, id, &args)
    })
}

fn print(project: &Project, id: &str, args: &LogsArgs) -> Result<()> {
    let format = args.query.format;
    let open = Runs::load(project)?.of(id).map(|open| open.run.clone());
    let Some(run) =
        open.as_ref().map(|run| run.id.clone()).or_else(|| project.store.ledger_entry(id).last_run)
    else {
        project.tasks.require(id)?;
        let hint = format!("run `crank why {id}` to see what it is waiting for");
        return Err(failure(format!("{id} has not run yet"), hint));
    };
    if args.transcript {
        let record = if open.is_some() { open } else { project.store.finished_run(&run)? };
        let removed = || failure(format!("the record of the last run of {id} has been removed"), "");
        return print_transcripts(project, &record.ok_or_else(removed)?, id, format);
    }
    let path = project.store.output_path(&run);
    let output = text::from_terminal(&files::read(&path)?.unwrap_or_default());
    let json = serde_json::json!({ "task_id": id, "run": run, "path": path, "output": output });
    format.print(&json, || console::write(output))
}

fn print_transcripts(project: &Project, run: &Run, id: &str, format: Format) -> Result<()> {
    let of_attempt = |number| Transcript::of(&project.store, run, number);
    let transcripts: Vec<_> = (1..=run.attempts.len()).map(of_attempt).collect::<Result<_>>()?;
    let named: Vec<_> = transcripts.iter().flatten().flat_map(|transcript| &transcript.files).collect();
    if !named.iter().any(|path| path.is_file()) {
        let cause = match (named.first(), run.attempts.last()) {
            (Some(path), _) => format!("{} is missing", path.display()),
            (None, Some(attempt)) => none_from(attempt.agent.as_deref()),
            (None, None) => "no agent has started".to_owned(),
        };
        return Err(failure(
            format!("{id} has no transcript: {cause}"),
            format!("run `crank logs {id}` to see its output"),
        ));
    }
    for (attempt, (record, transcript)) in (1..).zip(run.attempts.iter().zip(&transcripts)) {
        let agent = record.agent.as_deref().unwrap_or_default();
        let say =
            |line: String| if format.json { Ok(()) } else { console::print(&text::sanitize_line(&line)) };
        say(format!(
            "== attempt {attempt}: {agent}, {}, {}",
            record.role.word(),
            record.started.local("%F %T")
        ))?;
        let Some(transcript) = transcript else {
            say(none_from(record.agent.as_deref()))?;
            continue;
        };
        for (index, path) in transcript.files.iter().enumerate() {
            if index > 0 {
                say(format!("== a subagent or another conversation: {}", path.display()))?;
            }
            transcript.read(path, |entry| {
                format.print(&Row { attempt, agent, entry: &entry }, || console::print(&render(&entry)))
            })?;
        }
    }
    Ok(())
}

fn none_from(agent: Option<&str>) -> String {
    match agent {
        Some(agent) => format!("{agent} did not report one; only the built-in agents do"),
        None => "it ran a `run:` command and no agent".to_owned(),
    }
}

/// Indents all of the agent's text, so that none of it can pass for a heading.
fn render(entry: &Entry) -> String {
    let block = |text: &str| textwrap::indent(&format!("{}\n", text.trim_end()), "    ");
    if entry.kind != EntryKind::Tool {
        return format!("{}:\n{}", entry.kind, block(&entry.text));
    }
    let tool = text::truncate(entry.tool.as_deref().unwrap_or("unknown"), 80);
    let result =
        entry.result.as_deref().map_or("no result\n".to_owned(), |it| format!("result:\n{}", block(it)));
    format!("tool {tool}:\n{}  {result}", block(&entry.text))
}
