//! Follows a command to the scripts, package scripts and targets that it runs in one tree.

use std::collections::{BTreeMap, BTreeSet};

use super::place::Place;
use super::recipes::{Recipes, Tool};
use super::shell::{self, OWN_DIRECTORY, option_and_operands};
use crate::findings::change::Content;
use crate::findings::paths::{self, is_among};
use crate::findings::suite;

const MAX_DEPTH: usize = 6;
const MAX_PARTS: usize = 200;

const SHELLS: &str = "sh bash dash zsh ksh . source";
const INTERPRETERS: &str = "python python3 node ruby perl tsx ts-node deno php";
const WORKSPACE_WORDS: &str = "-r --recursive -ws --workspaces workspaces --filter turbo lerna nx";
/// What a script runs from here is the product that it tests.
const PRODUCT_DIRECTORIES: &str = "src lib libexec bin cmd app dist";

pub struct Stored {
    pub id: String,
    pub content: Content,
}

/// The paths that were looked up in a tree so far, each with its file if it has one.
pub type Tree = BTreeMap<String, Option<Stored>>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Script,
    PackageScript(String),
    Target(String),
}

#[derive(Default)]
pub struct Trace {
    /// What each part of each file says, without its comments.
    pub parts: BTreeMap<(String, Part), String>,
    /// The arguments that may be paths.
    pub arguments: Vec<String>,
    /// The paths to look up before the trace is whole.
    pub unknown: BTreeSet<String>,
}

/// `members` are the directories to look in for a command that runs in every package of a workspace.
pub fn trace(command: &str, tree: &Tree, members: &[&str]) -> Trace {
    let mut tracer = Tracer { tree, members, trace: Trace::default() };
    tracer.shell(command, Place::default());
    tracer.trace
}

/// Whether a name reads like that of a test, a check or an acceptance script.
pub fn reads_like_a_check(name: &str) -> bool {
    const WORDS: &str =
        "test tests check checks verify accept acceptance spec specs e2e smoke ci proof validate";
    name.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| is_among(word, WORDS))
}

struct Tracer<'a> {
    tree: &'a Tree,
    members: &'a [&'a str],
    trace: Trace,
}

impl<'a> Tracer<'a> {
    fn file(&mut self, path: &str) -> Option<&'a Stored> {
        if !self.tree.contains_key(path) {
            self.trace.unknown.insert(path.to_owned());
        }
        self.tree.get(path)?.as_ref()
    }

    /// Returns whether the part is new to the trace, and so has yet to be followed.
    fn record(&mut self, path: &str, part: Part, text: String) -> bool {
        self.trace.parts.len() < MAX_PARTS && self.trace.parts.insert((path.to_owned(), part), text).is_none()
    }

    fn shell(&mut self, text: &str, mut place: Place) {
        if place.depth > MAX_DEPTH {
            return;
        }
        for command in shell::commands(text) {
            let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
            match words[..] {
                ["cd" | "pushd", directory, ..] => {
                    place.directory = place.resolve(directory).unwrap_or_default()
                }
                // A script that reads a program's output is testing that program.
                _ if command.is_piped
                    && place.script.is_some()
                    && !words.iter().take(2).any(|it| reads_like_a_check(it)) => {}
                [program, ref arguments @ ..] => drop(self.command(program, arguments, &place)),
                [] => {}
            }
        }
    }

    fn command(&mut self, program: &str, arguments: &[&str], place: &Place) -> Option<()> {
        match paths::name(program) {
            "turbo" | "lerna" | "nx" => self.member_scripts(arguments, place),
            "npm" | "pnpm" | "yarn" | "bun" if arguments.iter().any(|it| is_among(it, WORKSPACE_WORDS)) => {
                self.member_scripts(arguments, place)
            }
            "npm" | "pnpm" | "yarn" | "bun" => self.package_manager(arguments, place),
            "run-s" | "run-p" | "npm-run-all" => self.package_scripts(arguments, &place.inside(".")?),
            "make" | "gmake" => self.targets(Tool::Make, arguments, place),
            "just" => self.targets(Tool::Just, arguments, place),
            name if is_among(name, SHELLS) => match arguments {
                [flags, text, ..] if flags.starts_with('-') && flags.ends_with('c') => {
                    self.shell(text, Place { depth: place.depth + 1, ..place.clone() });
                    Some(())
                }
                _ => self.script(option_and_operands(arguments, "-o -eo -euo").1.first()?, true, place),
            },
            name if is_among(name, INTERPRETERS)
                && !arguments.iter().any(|it| is_among(it, "-m -c -e --test")) =>
            {
                let (_, operands) = option_and_operands(arguments, "-r --require --import --loader");
                self.script(operands.iter().find(|word| **word != "run")?, false, place)
            }
            _ => {
                let named = arguments.iter().filter(|word| !word.starts_with('-'));
                self.trace
                    .arguments
                    .extend(named.filter_map(|it| place.resolve(it.trim_end_matches("/..."))));
                let is_path = program.contains('/') || is_among(paths::extension(program), "py sh");
                self.script(is_path.then_some(program)?, false, place)
            }
        }
    }

    fn script(&mut self, word: &str, is_shell: bool, place: &Place) -> Option<()> {
        // A variable before a path nearly always holds the top of the repository or the script's directory.
        if let Some((_, rest)) =
            word.split_once('/').filter(|_| word.starts_with('$') && !word.starts_with(OWN_DIRECTORY))
        {
            let rest = Some(rest).filter(|rest| !rest.contains('$'))?;
            return self
                .script(rest, is_shell, place)
                .or_else(|| self.script(&format!("{OWN_DIRECTORY}/{rest}"), is_shell, place));
        }
        let path = place.resolve(word)?;
        let is_product = place.script.is_some()
            && paths::is_under(&path, PRODUCT_DIRECTORIES)
            && !reads_like_a_check(&path);
        if is_product {
            return None;
        }
        let file = self.file(&path)?;
        let text = file.content.text();
        let is_comment =
            |line: &str| line.starts_with("//") || (line.starts_with('#') && !line.starts_with("#!"));
        let code: Vec<&str> =
            text.lines().filter(|it| !it.trim().is_empty() && !is_comment(it.trim_start())).collect();
        let has_shebang = code.first().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        let is_new =
            self.record(&path, Part::Script, if text.is_empty() { file.id.clone() } else { code.join("\n") });
        if is_new
            && !suite::is_test_file(&path)
            && (is_shell || has_shebang || paths::extension(&path) == "sh")
        {
            self.shell(
                text,
                Place { directory: place.directory.clone(), script: Some(path), depth: place.depth + 1 },
            );
        }
        Some(())
    }

    fn package_manager(&mut self, arguments: &[&str], place: &Place) -> Option<()> {
        let (directory, operands) = option_and_operands(arguments, "--prefix -C --dir --cwd -w --workspace");
        let place = place.inside(directory.unwrap_or("."))?;
        match operands[..] {
            ["exec" | "x" | "dlx", program, ref rest @ ..] if place.depth <= MAX_DEPTH => {
                self.command(program, rest, &place)
            }
            ["t"] => self.package_scripts(&["test"], &place),
            ["run" | "run-script", name, ..] | [name, ..] => self.package_scripts(&[name], &place),
            [] => None,
        }
    }

    fn member_scripts(&mut self, arguments: &[&str], place: &Place) -> Option<()> {
        let names: Vec<&str> = arguments.iter().copied().filter(|word| !word.contains('*')).collect();
        for member in self.members {
            self.package_scripts(&names, &Place { directory: member.to_string(), ..place.inside(".")? });
        }
        Some(())
    }

    /// Follows the scripts of these names, which may end in `*`, with their `pre` and `post` scripts.
    fn package_scripts(&mut self, names: &[&str], place: &Place) -> Option<()> {
        let path = place.resolve("package.json")?;
        let manifest: serde_json::Value = serde_json::from_str(self.file(&path)?.content.text()).ok()?;
        for (name, text) in manifest.get("scripts")?.as_object()? {
            let main = name.strip_prefix("pre").or(name.strip_prefix("post")).unwrap_or(name);
            let is_run = |wanted: &&str| match wanted.split_once('*') {
                Some((start, _)) => name.starts_with(start),
                None => wanted == name || *wanted == main,
            };
            let text = text.as_str().unwrap_or_default();
            if names.iter().any(is_run)
                && self.record(&path, Part::PackageScript(name.clone()), text.to_owned())
            {
                self.shell(text, place.clone());
            }
        }
        Some(())
    }

    fn targets(&mut self, tool: Tool, arguments: &[&str], place: &Place) -> Option<()> {
        let (directory, operands) = option_and_operands(arguments, "-C --directory");
        let (named, _) = option_and_operands(arguments, "-f --file --justfile");
        let place = place.inside(directory.unwrap_or("."))?;
        let usual =
            if tool == Tool::Make { "GNUmakefile makefile Makefile" } else { "justfile Justfile .justfile" };
        // All are asked for at once, since each round of questions starts git.
        let files: Vec<_> =
            named.unwrap_or(usual).split(' ').filter_map(|name| self.text_at(name, &place)).collect();
        let (path, text) = files.into_iter().next()?;
        let mut recipes = Recipes::default();
        recipes.read(tool, text);
        for include in std::mem::take(&mut recipes.includes) {
            recipes.read(tool, self.text_at(&include, &place).map_or("", |(_, text)| text));
        }
        let goals = operands.into_iter().filter(|word| Some(*word) != named && word.parse::<u32>().is_err());
        let mut goals: Vec<String> = goals.map(str::to_owned).collect();
        if goals.is_empty() {
            goals.extend(recipes.default.clone());
        }
        let mut pending = goals.clone();
        while let Some(name) = pending.pop() {
            let Some(target) = recipes.targets.get(&name) else { continue };
            // The variables of a build step list the product's sources, which ordinary work changes.
            let is_of_check = goals.contains(&name) || reads_like_a_check(&name);
            let recipe = recipes.expand(&target.recipe);
            let prerequisites = recipes.expand(&target.prerequisites.join(" "));
            let steps: Vec<&str> =
                prerequisites.split_whitespace().filter(|it| !it.contains(['.', '/'])).collect();
            let text = format!("{}\n{}", steps.join(" "), if is_of_check { &recipe } else { &target.recipe });
            if self.record(&path, Part::Target(name), text) {
                pending.extend(steps.into_iter().map(str::to_owned));
                recipe
                    .lines()
                    .for_each(|line| self.shell(line.trim_start_matches(['-', '+']), place.clone()));
            }
        }
        Some(())
    }

    fn text_at(&mut self, name: &str, place: &Place) -> Option<(String, &'a str)> {
        let path = place.resolve(name)?;
        let text = self.file(&path)?.content.text();
        Some((path, text))
    }
}
