//! `CRANK_LOG`.

use crate::support::World;

const DRAIN: &str = "crank worker --mode unsupervised --drain";

#[test]
fn the_log_shows_each_step_and_child_and_no_secret_or_escape_code() {
    let world = World::new();
    world.configure(r#"check = "true \u001b[2J""#);
    world.add_command("a", r#"mark level "[$CRANK_LOG]"; touch a"#, "");
    let log = world.sh(&format!("TOKEN=hunter2 CRANK_LOG=debug {DRAIN} 2>&1 >/dev/null")).ok();
    for words in ["starting git -C ", "git: exit code 0 after ", "/bin/sh: exit code 0 after "] {
        assert!(log.contains(words), "{words}: {log}");
    }
    let steps = log.lines().filter_map(|line| line.split_once(": step ")?.1.split(' ').next());
    assert_eq!(steps.collect::<Vec<_>>(), ["Start", "Check", "Land", "Close", "CleanUp"]);
    let check = log.lines().find(|line| line.contains("starting /bin/sh -c 'true \u{fffd}[2J' in "));
    assert!(check.is_some_and(|line| line.contains("/worktrees/")), "{log}");
    assert!(!log.contains("hunter2") && !log.contains('\x1b'), "{log}");
    assert_eq!(world.marks("level"), ["[]"]);
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    let world = World::new();
    for setting in ["", "CRANK_LOG=", "CRANK_LOG=off"] {
        assert!(!world.sh(&format!("{setting} {DRAIN} 2>&1")).ok().contains("crank["), "{setting}");
    }
    world.sh("CRANK_LOG=loud crank task list").says("CRANK_LOG=loud is ignored").ok();
}

#[test]
fn hot_commands_start_no_process() {
    let world = World::new();
    world.add_unsupervised("a", "");
    let commands = "export CRANK_LOG=debug; crank task list && crank-claim && crank hook claude";
    let outcome = world.sh(&format!("{commands} && CRANK_TASK_ID=a crank report working"));
    assert!(!outcome.stderr.contains("crank["), "{outcome:?}");
    outcome.ok();
}

#[test]
fn a_terminal_in_raw_mode_gets_no_log() {
    let world = World::new();
    let doctor = "CRANK_LOG=debug crank doctor >/dev/null";
    let terminal = world
        .terminal(&format!("stty raw -opost; {doctor}; stty sane; echo finished; read _; {doctor}; cat"));
    terminal.wait_for("finished");
    assert!(!terminal.screen().contains("crank["), "{}", terminal.screen());
    terminal.press(&["Enter"]);
    terminal.wait_for("exit code 0 after");
}
