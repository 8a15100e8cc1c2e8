//! Commands, flags and arguments, as the help and the usage errors of the five programs give them.

use std::collections::BTreeMap;

use super::{Facts, assert_matches_listing, between, listed};
use crate::support::{Outcome, World};

/// The flags to try, by command.
type Candidates = BTreeMap<String, Facts>;

/// Help leaves out hidden names and aliases, so the parser's own definition suggests what to try.
fn add_defined(candidates: &mut Candidates, name: &str, command: &clap::Command) {
    let flags = candidates.entry(name.to_owned()).or_default();
    for arg in command.get_arguments() {
        let longs = arg.get_long().into_iter().chain(arg.get_all_aliases().unwrap_or_default());
        let shorts = arg.get_short().into_iter().chain(arg.get_all_short_aliases().unwrap_or_default());
        flags.extend(longs.map(|long| format!("--{long}")));
        flags.extend(shorts.map(|short| format!("-{short}")));
    }
    for below in command.get_subcommands() {
        for word in below.get_all_aliases().chain([below.get_name()]) {
            add_defined(candidates, &format!("{name} {word}"), below);
        }
    }
}

fn candidates() -> Candidates {
    let mut candidates = Candidates::new();
    for program in crank::cli::help::programs() {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        add_defined(&mut candidates, program.get_name(), &program);
    }
    for line in listed("commands") {
        let (command, fact) = line.split_once(": ").unwrap();
        let flag = fact.split(' ').next().filter(|word| word.starts_with('-'));
        candidates.entry(command.to_owned()).or_default().extend(flag.map(str::to_owned));
    }
    candidates
}

fn run(world: &World, command: &str, args: &[&str]) -> Outcome {
    let words: Vec<&str> = command.split(' ').collect();
    world.run(words[0], &[&words[1..], args].concat())
}

/// The allowed values and the default that a line of help gives.
fn values(subject: &str, line: &str) -> Vec<String> {
    let allowed = between(line, "[possible values: ", "]").into_iter().flat_map(|list| list.split(", "));
    let mut facts: Vec<String> = allowed.map(|word| format!("{subject} allows {word}")).collect();
    // A default of several words is prose, which may change.
    if let Some(default) = between(line, "[default: ", "]").filter(|text| !text.contains(' ')) {
        facts.push(format!("{subject} defaults to {default}"));
    }
    facts
}

/// For a line such as `  -c, --concurrency <N>  How many`.
fn flag_facts(line: &str) -> Vec<String> {
    let synopsis = line.trim_start().split("  ").next().unwrap();
    let names: Vec<&str> = synopsis.split([',', ' ']).filter(|word| word.starts_with('-')).collect();
    let name = names.last().unwrap();
    let mut facts = values(name, line);
    if names.len() == 2 {
        facts.push(format!("{} is short for {name}", names[0]));
    }
    if synopsis.contains('<') {
        facts.push(format!("{name} takes a value"));
    }
    if !synopsis.contains('<') || synopsis.contains("[<") {
        facts.push(format!("{name} stands alone"));
    }
    facts
}

/// For a line such as `  [ID]...  The tasks`.
fn argument_facts(number: usize, line: &str) -> Vec<String> {
    let subject = format!("argument {number}");
    let mut facts = values(&subject, line);
    facts.push(format!("{subject} is taken"));
    if line.split_whitespace().next().unwrap().ends_with("...") {
        facts.push(format!("{subject} may be repeated"));
    }
    facts
}

/// One fact for all that a command requires, since requiring more would break a script too.
fn requirements(help: &str) -> String {
    let usage = between(help, "Usage: ", "\n").unwrap();
    let mut words = usage.split(' ').take_while(|word| *word != "[--");
    let mut required = Vec::new();
    while let Some(word) = words.next() {
        if word.starts_with("--") {
            required.push(word);
            words.next();
        } else if word.starts_with('<') {
            required.push("an argument");
        }
    }
    if required.is_empty() {
        return "requires nothing".to_owned();
    }
    format!("requires {}", required.join(", "))
}

fn section<'h>(help: &'h str, heading: &str) -> impl Iterator<Item = &'h str> {
    help.lines().skip_while(move |line| *line != heading).skip(1).take_while(|line| !line.is_empty())
}

/// For a flag that help does not show. No call gets past the parser, so the command itself never runs.
fn hidden_flag_fact(world: &World, command: &str, flag: &str) -> Option<String> {
    let alone = run(world, command, &[flag, "--help"]);
    if alone.code == Some(0) {
        return Some(format!("{flag} stands alone"));
    }
    alone.stderr.contains("a value is required").then(|| format!("{flag} takes a value"))
}

fn command_facts(world: &World, command: &str, flags: &Facts) -> Vec<String> {
    let help = run(world, command, &["-h"]);
    if help.code != Some(0) {
        return Vec::new();
    }
    let mut facts = vec![requirements(&help.stdout)];
    for (index, line) in section(&help.stdout, "Arguments:").enumerate() {
        facts.extend(argument_facts(index + 1, line));
    }
    facts.extend(section(&help.stdout, "Options:").flat_map(flag_facts));
    for flag in flags {
        if !facts.iter().any(|fact| fact.starts_with(&format!("{flag} "))) {
            facts.extend(hidden_flag_fact(world, command, flag));
        }
    }
    facts
}

#[test]
fn every_command_flag_and_argument_is_still_taken() {
    let world = World::without_repository("anywhere");
    let mut observed = Facts::new();
    for (command, flags) in candidates() {
        let facts = command_facts(&world, &command, &flags);
        observed.extend(facts.iter().map(|fact| format!("{command}: {fact}")));
    }
    assert_matches_listing("commands", &observed);
}
