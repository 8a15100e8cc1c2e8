//! `crank completions`: prints shell completions, or writes the man pages.
//! The shell calls `crank` for each completion, so task ids are always current.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate, env::Shells};

use super::help;
use crate::project::Project;
use crate::sys::{console, env, files, text};
use crate::words;

/// Set by the completion script when it calls back.
const VARIABLE: &str = "CRANK_COMPLETE";
/// The arguments that take a task's id, by their names in clap.
const TASK_ARGUMENTS: [&str; 5] = ["id", "ids", "dep", "depends_on", "task"];

words! {
    Shell, "shell" {
        Bash = "bash",
        Zsh = "zsh",
        Fish = "fish",
    }
}

#[derive(clap::Args, Debug)]
pub struct CompletionsArgs {
    /// Load it with `eval "$(crank completions bash)"`, or `crank completions fish | source`
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Write the man pages into DIR instead
    #[arg(long, value_name = "DIR", conflicts_with = "shell")]
    man: Option<PathBuf>,
}

pub fn run(args: CompletionsArgs) -> Result<()> {
    if let Some(dir) = &args.man {
        files::make_dir(dir)?;
        for program in help::programs() {
            clap_mangen::generate_to(program.disable_help_subcommand(true), dir)
                .with_context(|| format!("cannot write to {}", dir.display()))?;
        }
        return Ok(());
    }
    let shells = Shells::builtins();
    let shell =
        args.shell.and_then(|shell| shells.completer(shell.word())).context("that shell is not supported")?;
    let mut script = Vec::new();
    if args.shell == Some(Shell::Zsh) {
        // Not every start-up file has loaded zsh's completion system.
        script.extend(b"(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }\n");
    }
    for name in env::BINARIES {
        shell.write_registration(VARIABLE, name, name, "crank", &mut script)?;
    }
    console::write(script)
}

fn task_ids(dir: &Path) -> Vec<CompletionCandidate> {
    let list = Project::find(dir).and_then(|project| project.tasks.list()).unwrap_or_default();
    let tasks = list.tasks.iter().filter(|task| !task.archived);
    let valid = tasks.map(|task| (&task.id, text::truncate(&task.title, 60)));
    let all = valid.chain(list.invalid.iter().map(|file| (&file.id, "invalid".to_owned())));
    // Not every shell quotes a completion, and a file name can contain anything.
    let is_plain = |id: &str| id.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    all.filter(|(id, _)| is_plain(id))
        .map(|(id, title)| CompletionCandidate::new(id).help(Some(title.into())))
        .collect()
}

fn with_task_ids(command: Command, dir: &Path) -> Command {
    let takes_alert_ids = matches!(command.get_name(), "jump" | "dismiss");
    let command = command.mut_args(|arg| {
        let dir = dir.to_owned();
        let takes_task = TASK_ARGUMENTS.contains(&arg.get_id().as_str()) && !takes_alert_ids;
        if takes_task { arg.add(ArgValueCandidates::new(move || task_ids(&dir))) } else { arg }
    });
    command.mut_subcommands(|sub| with_task_ids(sub, dir))
}

/// Prints the completions if a shell is asking, as `crank -- PROGRAM WORD…`. Returns whether it was.
pub fn answer_shell() -> Result<bool> {
    if env::get(VARIABLE).is_none() {
        return Ok(false);
    }
    let words: Vec<OsString> = std::env::args_os().collect();
    let name = words.get(2).and_then(|word| Path::new(word).file_name());
    let dir =
        words.windows(2).find(|pair| pair[0] == "-C").map_or(Path::new("."), |pair| Path::new(&pair[1]));
    let program = || {
        let named =
            help::programs().into_iter().find(|program| name.is_some_and(|name| name == program.get_name()));
        let mut program = named.unwrap_or_else(help::crank);
        // Deferred arguments do not exist until the command is built.
        program.build();
        with_task_ids(program, dir)
    };
    Ok(CompleteEnv::with_factory(program)
        .var(VARIABLE)
        .try_complete(words.clone(), std::env::current_dir().ok().as_deref())?)
}
