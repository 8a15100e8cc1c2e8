//! Shell completions and man pages. The shell asks `crank` itself for each completion, so task ids are current.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, Command};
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

#[derive(Args, Debug)]
pub struct Completions {
    /// Load it with `eval "$(crank completions bash)"`, or `crank completions fish | source`
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Write the man pages into DIR instead
    #[arg(long, value_name = "DIR", conflicts_with = "shell")]
    man: Option<PathBuf>,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        if let Some(dir) = &self.man {
            files::make_dir(dir)?;
            let write =
                |program: Command| clap_mangen::generate_to(program.disable_help_subcommand(true), dir);
            return help::programs()
                .into_iter()
                .try_for_each(write)
                .with_context(|| format!("cannot write to {}", dir.display()));
        }
        let shells = Shells::builtins();
        let shell = self
            .shell
            .and_then(|shell| shells.completer(shell.word()))
            .context("that shell is not supported")?;
        let mut script = Vec::new();
        for name in env::BINARIES {
            shell.write_registration(VARIABLE, name, name, "crank", &mut script)?;
        }
        console::write(script)
    }
}

fn task_ids(dir: &Path) -> Vec<CompletionCandidate> {
    let list = Project::find(dir).and_then(|project| project.tasks.list()).unwrap_or_default();
    let valid = list
        .tasks
        .iter()
        .filter(|task| !task.archived)
        .map(|task| (&task.id, text::truncate(&task.title, 60)));
    let all = valid.chain(list.invalid.iter().map(|file| (&file.id, "invalid".to_owned())));
    // Not every shell quotes what it is given, and a file's name can be anything.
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

/// Prints the completions and gives `true`, if a shell is asking for them as `crank -- PROGRAM WORD…`.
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
        with_task_ids(named.unwrap_or_else(help::crank), dir)
    };
    Ok(CompleteEnv::with_factory(program)
        .var(VARIABLE)
        .try_complete(words.clone(), std::env::current_dir().ok().as_deref())?)
}
