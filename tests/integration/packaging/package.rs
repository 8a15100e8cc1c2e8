//! Help, the reference, man pages and completions.

use std::path::Path;

use crate::support::World;

#[test]
fn the_reference_is_not_stale() {
    let (path, fresh) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/cli.md"), crank::cli::help::reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &fresh).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == fresh;
    assert!(is_current, "docs/cli.md is stale: run `UPDATE_DOCS=1 cargo test reference`");
}

#[test]
fn help_is_grouped_and_has_examples() {
    let world = World::without_repository("anywhere");
    world.crank(&["--help"]).exits(0).prints("\nFor agents:\n  done ").prints("Examples:\n  crank init");
    let short = world.crank(&["-h"]).exits(0).prints("`crank --help` lists all").stdout;
    let commands =
        short.split("`crank --help`").next().unwrap().lines().filter(|line| line.starts_with("  "));
    assert_eq!(commands.count(), 14, "{short}");
    world.crank(&["task", "create", "--help"]).exits(0).prints("--run 'cargo update'");
    world.crank(&[]).exits(2).says("Set up:");
}

#[test]
fn every_binary_has_a_version_and_a_man_page() {
    let world = World::without_repository("anywhere");
    world.crank(&["completions", "--man", "man1"]).ok();
    for name in crank::sys::env::BINARIES {
        assert_eq!(world.run(name, &["--version"]).ok(), format!("{name} {}", crank::sys::env::VERSION));
        assert!(world.read(format!("man1/{name}.1")).contains(".SH SYNOPSIS"), "{name}");
    }
    assert!(world.read("man1/crank-task-create.1").contains("depends"));
}

#[test]
fn tab_completes_commands_and_task_ids_in_each_shell() {
    let shells = [
        ("bash --norc", "eval \"$(crank completions bash)\""),
        ("zsh -f", "autoload compinit; compinit -u; eval \"$(crank completions zsh)\""),
        ("zsh -f", "eval \"$(crank completions zsh)\""),
        ("fish --no-config", "crank completions fish | source"),
    ];
    for (shell, load) in shells {
        let world = World::new();
        world.add_task("upload-retry", "");
        let program = which::which(shell.split(' ').next().unwrap()).unwrap();
        let terminal =
            world.terminal(&format!("PATH=$PATH:{} exec {shell}", program.parent().unwrap().display()));
        terminal.type_text(&format!("{load}; echo load''ed\r"));
        terminal.wait_for("loaded");
        terminal.type_text("crank wh\t");
        terminal.wait_for("crank why");
        terminal.type_text("up\t");
        terminal.wait_for("crank why upload-retry");
        terminal.type_text("\r");
        terminal.wait_for("(Task upload-retry) is ready");
        terminal.type_text("crank-claim up\t");
        terminal.wait_for("crank-claim upload-retry");
    }
}
