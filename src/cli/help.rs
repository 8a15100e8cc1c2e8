//! Builds `--help`, with command groups and examples. docs/cli.md and the man pages are made from it.

use clap::{Command, CommandFactory};

use super::{Cli, alert, alerts_popup::Popup, claim::Claim, pick::Pick};

type Groups = [(&'static str, &'static [&'static str])];

/// What `crank -h` shows.
const EVERYDAY: &Groups = &[
    ("Set up", &["init", "doctor"]),
    ("Write tasks", &["add", "plan", "list"]),
    ("Run them", &["start", "tmux", "stop"]),
    ("See what happens", &["status", "why", "digest"]),
    ("Answer and merge", &["answer", "review", "land"]),
];

/// What `crank --help` shows.
const ALL: &Groups = &[
    ("Set up", &["init", "doctor", "demo", "migrate", "completions"]),
    ("Write tasks", &["add", "plan", "list", "task"]),
    (
        "Run them",
        &["start", "tmux", "stop", "worker", "pause", "resume", "nudge", "cancel", "retry", "release"],
    ),
    ("See what happens", &["status", "why", "digest", "dash", "alerts", "logs", "forecast"]),
    ("Answer and merge", &["answer", "review", "land", "diff", "shell", "undo", "clean"]),
    ("For agents", &["done", "ask-for-help", "report"]),
    ("For scripts", &["tend", "events", "wait", "watch", "tick"]),
    ("Other loops", &["supervisor"]),
];

/// Each command's examples, by its words after `crank`. A test parses every one.
const EXAMPLES: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "crank init",
            "crank add 'Retry failed uploads' --supervision unsupervised",
            "crank tmux --mode unsupervised -c 3",
            "crank digest",
        ],
    ),
    (
        "add",
        &[
            "crank add 'Fix the header' --start",
            "crank add 'Export to CSV' --id csv --depends-on a1b2,c3d4 --touches 'src/export/**' --accept 'pytest -k csv'",
        ],
    ),
    ("plan", &["crank plan 'Let users export their invoices as CSV'", "crank plan --file docs/export.md"]),
    (
        "task create",
        &[
            "crank task create 'Retry failed uploads' --priority 4 --body 'Three tries, then report.'",
            "crank task create 'Update the lock file' --supervision unsupervised --run 'cargo update'",
        ],
    ),
    ("task list", &["crank task list --ready --json"]),
    ("task set", &["crank task set a1b2 supervision unsupervised", "crank task set a1b2 labels docs,easy"]),
    (
        "task import",
        &["crank task import --from backlog backlog/", "crank task import --from checklist PLAN.md"],
    ),
    ("tmux", &["crank tmux --mode supervised", "crank tmux --mode unsupervised -c 4 --detach --drain"]),
    ("worker", &["crank worker --mode unsupervised --drain"]),
    ("start", &["crank start a1b2 --agent codex"]),
    ("answer", &["crank answer a1b2 'Use the existing client.'"]),
    ("nudge", &["crank nudge a1b2", "crank nudge a1b2 'Leave the tests as they are.'"]),
    ("done", &["crank done --note 'Uploads are tried three times.'", "crank done a1b2"]),
    (
        "report",
        &["crank report working 'Running the migration'", "crank report failed 'No test data' --task a1b2"],
    ),
    ("wait", &["crank wait a1b2 c3d4 --timeout 2h"]),
    (
        "watch add",
        &[
            "crank watch add deploy --check './deploy-status {cursor}' --every 2m",
            "crank watch add ci --check './ci-events {cursor}' --stream './ci-events --follow' --owner task:a1b2",
        ],
    ),
    ("review", &["crank review", "crank review a1b2"]),
    ("shell", &["crank shell a1b2", "crank shell a1b2 -- npm run dev"]),
    ("watch events", &["crank watch events deploy --ack"]),
    ("digest", &["crank digest --since 24h --markdown"]),
];

fn with_examples(mut command: Command, path: &str) -> Command {
    if let Some((_, examples)) = EXAMPLES.iter().find(|(name, _)| *name == path) {
        command = command.after_help(format!("Examples:\n  {}", examples.join("\n  ")));
    }
    command.mut_subcommands(|sub| {
        let path = format!("{path} {}", sub.get_name());
        with_examples(sub, path.trim_start())
    })
}

/// Lists the commands under their headings. clap has no headings for subcommands.
fn grouped_list(command: &Command, groups: &Groups, separator: &str) -> String {
    let heading = command.get_styles().get_header();
    let width = groups.iter().flat_map(|(_, names)| *names).map(|name| name.len() + 2).max().unwrap_or(0);
    let group = |(title, names): &(&str, &[&str])| {
        let subcommands = names.iter().filter_map(|name| command.find_subcommand(name));
        let line =
            |sub: &Command| format!("\n  {:width$}{}", sub.get_name(), sub.get_about().unwrap_or_default());
        format!("{heading}{title}:{heading:#}{}", subcommands.map(line).collect::<String>())
    };
    groups.iter().map(group).collect::<Vec<_>>().join(separator)
}

/// Returns `crank` with its full help. Ordinary commands skip the cost of building this.
pub fn crank() -> Command {
    let command = with_examples(Cli::command(), "");
    let heading = command.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{{before-help}}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    let more = "`crank --help` lists all commands, and `crank COMMAND -h` explains one.";
    let everyday = format!("{}\n\n{more}", grouped_list(&command, EVERYDAY, "\n"));
    let all = grouped_list(&command, ALL, "\n\n");
    // Without the examples, the short help fits a small terminal.
    let examples = command.get_after_help().cloned().unwrap_or_default();
    let command = command.after_help(None::<&str>).after_long_help(examples);
    command.help_template(template).before_help(everyday).before_long_help(all)
}

/// Returns the definitions of the five binaries.
pub fn programs() -> Vec<Command> {
    vec![crank(), Claim::command(), Pick::command(), alert::Cli::command(), Popup::command()]
}

/// Returns a command and all of its visible subcommands, recursively.
fn documented(command: &Command) -> Vec<Command> {
    let below = command.get_subcommands().filter(|sub| !sub.is_hide_set() && sub.get_name() != "help");
    std::iter::once(command.clone()).chain(below.flat_map(documented)).collect()
}

/// Returns the text of docs/cli.md.
pub fn reference() -> String {
    let mut page = String::from(
        "# Command reference\n\nGenerated from the programs' own `--help`. After changing a command, run\n\
         `UPDATE_DOCS=1 cargo test reference` to regenerate it.\n",
    );
    for mut program in programs() {
        program.build();
        for mut command in documented(&program) {
            let name = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
            let help =
                if name == "crank" { command.render_long_help() } else { command.render_help() }.to_string();
            let lines: Vec<&str> = help.trim_end().lines().map(str::trim_end).collect();
            page += &format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn every_command_is_in_a_group() {
        let command = Cli::command();
        for sub in command.get_subcommands().filter(|sub| !sub.is_hide_set()) {
            assert!(ALL.iter().any(|(_, names)| names.contains(&sub.get_name())), "{}", sub.get_name());
        }
    }

    #[test]
    fn every_example_parses() {
        for example in EXAMPLES.iter().flat_map(|(_, examples)| *examples) {
            Cli::try_parse_from(shlex::split(example).unwrap())
                .unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
