//! Improves clap's usage errors: a natural guess gets the right command, and nothing hidden is suggested.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, Parser};

/// Commands that people guess, and what they mean. The first meaning that exists at that level is suggested.
const GUESSES: &[(&[&str], &[&str])] = &[
    (&["merge", "approve", "accept", "finish"], &["land"]),
    (&["run", "go", "exec"], &["start"]),
    (&["ls", "tasks", "queue", "todo"], &["list"]),
    (&["new", "create", "add"], &["add", "create"]),
    (&["ps", "info", "st"], &["status"]),
    (&["log", "tail", "output"], &["logs"]),
    (&["kill", "abort", "reject"], &["cancel"]),
    (&["rm", "remove", "delete"], &["rm", "close", "task close"]),
    (&["revert", "rollback"], &["undo"]),
    (&["reply", "respond"], &["answer"]),
    (&["rerun", "restart"], &["retry"]),
    (&["workers", "up", "spawn", "attach"], &["tmux"]),
    (&["down", "quit"], &["stop"]),
    (&["dashboard", "ui", "tui", "top"], &["dash"]),
    (&["setup", "config"], &["init"]),
    (&["check", "health"], &["doctor"]),
    (&["summary"], &["digest"]),
    (&["pick"], &["start"]),
];

/// Parses the arguments, or exits with help or an error. `full` is built only then, which keeps start-up fast.
pub fn parse<T: Parser>(full: fn() -> Command) -> T {
    T::try_parse()
        .unwrap_or_else(|error| explain(full(), &Vec::from_iter(std::env::args_os())).unwrap_or(error).exit())
}

fn explain(mut program: Command, args: &[OsString]) -> Option<clap::Error> {
    let mut error = program.try_get_matches_from_mut(args).err()?;
    program.build();
    let typed_in = args.iter().skip(1).fold(&program, |command, arg| {
        command.find_subcommand(arg).filter(|sub| sub.get_name() != "help").unwrap_or(command)
    });
    for kind in [ContextKind::SuggestedSubcommand, ContextKind::ValidSubcommand] {
        if let Some(ContextValue::Strings(mut names)) = error.remove(kind) {
            names.retain(|name| is_shown(typed_in, name));
            if !names.is_empty() {
                error.insert(kind, ContextValue::Strings(names));
            }
        }
    }
    let hidden_flags =
        typed_in.get_arguments().filter(|arg| arg.is_hide_set()).filter_map(|arg| arg.get_long());
    let suggested_flag = error.get(ContextKind::SuggestedArg).map(ToString::to_string);
    if hidden_flags.map(|long| format!("--{long}")).any(|flag| Some(flag) == suggested_flag) {
        error.remove(ContextKind::SuggestedArg);
    }
    if error.kind() == ErrorKind::InvalidSubcommand
        && let Some(meant) =
            error.get(ContextKind::InvalidSubcommand).and_then(|it| meant(typed_in, &it.to_string()))
    {
        let parent = typed_in.get_bin_name().unwrap_or(typed_in.get_name());
        error.remove(ContextKind::SuggestedSubcommand);
        let tip = format!("you probably want '{parent} {meant}'");
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    Some(error)
}

/// Returns whether the command has this visible subcommand, which may be nested, as `task close` is.
fn is_shown(command: &Command, path: &str) -> bool {
    let found = path.split(' ').try_fold(command, |command, name| command.find_subcommand(name));
    found.is_some_and(|command| !command.is_hide_set())
}

fn meant(command: &Command, typed: &str) -> Option<String> {
    let guesses = GUESSES.iter().filter(|(words, _)| words.contains(&typed));
    let meanings = guesses.flat_map(|(_, meanings)| meanings.iter().map(ToString::to_string));
    meanings.chain([format!("task {typed}")]).find(|path| is_shown(command, path))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::{alert, help};

    fn message(program: Command, args: &str) -> String {
        let args = Vec::from_iter(["crank"].into_iter().chain(args.split(' ')).map(OsString::from));
        explain(program, &args).unwrap().to_string()
    }

    #[test]
    fn a_guess_gets_the_right_tip() {
        for (typed, meant) in [
            ("merge a1", "land"),
            ("run a1", "start"),
            ("ls", "list"),
            ("-C dir ls", "list"),
            ("help merge", "land"),
            ("edit a1", "task edit"),
            ("rm a1", "task close"),
            ("task ls", "list"),
            ("task add x", "create"),
            ("watch delete x", "rm"),
            ("stauts", "status"),
        ] {
            let message = message(help::crank(), typed);
            let tip = message.lines().find(|line| line.contains("tip:")).unwrap_or_default();
            assert!(tip.ends_with(&format!("{meant}'")), "{typed}: {message}");
        }
    }

    #[test]
    fn nothing_hidden_is_suggested() {
        for (typed, hidden) in [
            ("lanch", "launch"),
            ("runer", "runner"),
            ("plugn", "plugin"),
            ("-C dir", "plugin"),
            ("worker --repl x", "--reply"),
        ] {
            let message = message(help::crank(), typed);
            assert!(message.starts_with("error:") && !message.contains(hidden), "{typed}: {message}");
        }
        assert!(!message(alert::Cli::command(), "anounce").contains("announce"));
    }
}
