//! The user's shell and tmux settings make no difference.

use crate::support::World;

/// Runs one task in tmux under `tmux_conf`, and gives what its agent was started with.
fn run_under(world: &World, shell: &str, tmux_conf: &str) -> String {
    world.write(world.home().join(".tmux.conf"), format!("set -g default-shell '{shell}'\n{tmux_conf}"));
    world.add_unsupervised("a", "");
    world.script_agent(
        "mark starts; { echo $# $(basename \"$PWD\"); head -n 3 \"$1\"; } > got; await go; crank done",
    );
    world.sh(&format!("SHELL='{shell}' crank tmux --mode unsupervised --detach")).ok();
    world.wait_for_mark("starts");
    assert_eq!(world.status("a")["liveness"], "busy");
    world.open_gate("go");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.marks("starts").len(), 1);
    world.wait_until("the worker is idle", || world.window_names() == ["idle"]);
    world.read("got")
}

const AS_UNDER_SH: &str = "1 a\n# Task a: Task a\n\nDo a.\n";

#[test]
fn fish_and_zsh_start_the_same_agent() {
    for shell in ["sh", "fish", "zsh"] {
        let path = which::which(shell).unwrap();
        assert_eq!(run_under(&World::new(), path.to_str().unwrap(), ""), AS_UNDER_SH, "{shell}");
    }
}

/// It stands for any shell with another syntax, such as nushell, or with a slow start that eats input.
#[test]
fn the_default_shell_is_never_started() {
    let world = World::new();
    let shell = world.script("odd-shell", "mark shell x; cat > /dev/null");
    assert_eq!(run_under(&world, &shell, &format!("set -g default-command '{shell}'")), AS_UNDER_SH);
    assert!(world.marks("shell").is_empty());
}

#[test]
fn tmux_indexes_may_start_at_1() {
    let world = World::new();
    assert_eq!(
        run_under(
            &world,
            "/bin/sh",
            "set -g base-index 1\nset -g pane-base-index 1\nset -g remain-on-exit on"
        ),
        AS_UNDER_SH
    );
    assert_eq!(world.panes("#{window_index}.#{pane_index} #{base-index} #{pane-base-index}"), ["1.1 1 1"]);
}
