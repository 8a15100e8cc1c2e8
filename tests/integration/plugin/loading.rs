//! What loading crank.tmux changes, and what its hooks do.

use super::{load, start_with_plugin};
use crate::support::{World, is_alive};

/// `KEY ACTION` for each of crank's bindings.
fn bound(world: &World) -> Vec<String> {
    let bindings = world.tmux(&["list-keys", "-T", "prefix"]);
    let describe = |line: &str| {
        let after = |word| line.split_whitespace().skip_while(|it| *it != word).nth(1).unwrap();
        format!("{} {}", after("prefix"), after("key"))
    };
    let mut keys: Vec<_> =
        bindings.lines().filter(|line| line.contains("@crank-run")).map(describe).collect();
    keys.sort();
    keys
}

fn settings(world: &World) -> String {
    world.sh("tmux list-keys; tmux show -g; tmux show -s; tmux show-hooks -g; tmux show-hooks -gw").ok()
}

#[test]
fn loading_twice_changes_nothing_and_the_users_settings_stay() {
    let world = World::new();
    let config = "bind N display-message mine\nset-hook -g window-unlinked 'set -g @mine 1'\n\
        set -g status-right '#{crank_status} & \"%H\" #{crank_status};'";
    let plugin = start_with_plugin(&world, config);
    assert_eq!(bound(&world), ["A alerts", "G dash", "T pick"]);
    let before = settings(&world);
    assert!(before.contains("display-message mine") && before.contains("@mine 1"), "{before}");
    let status = "#(#{@crank-run} --bin-dir=#{q:@crank-bin-dir} status)";
    assert_eq!(world.tmux(&["show", "-gv", "status-right"]), format!("{status} & \"%H\" {status};"));
    load(&world, &plugin);
    assert_eq!(settings(&world), before);
    world.crank(&["doctor"]).prints("prefix N is already bound").prints("@crank-new-key");
}

#[test]
fn the_picker_takes_its_key_from_the_binding_that_newer_tmux_comes_with() {
    let world = World::new();
    start_with_plugin(
        &world,
        "bind -N 'Change the pane title' T { command-prompt -I'#T' { select-pane -T '%%' } }",
    );
    assert_eq!(bound(&world), ["A alerts", "G dash", "N new", "T pick"]);
}

#[test]
fn options_move_and_disable_keys_and_a_bad_one_costs_no_other() {
    let world = World::new();
    let plugin = start_with_plugin(&world, "set -g @crank-dash-key '#'");
    assert_eq!(bound(&world), ["A alerts", "N new", "T pick", r"\# dash"]);
    for (action, key) in [("pick", "Nonsense"), ("new", "M-n"), ("dash", "off")] {
        world.tmux(&["set", "-g", &format!("@crank-{action}-key"), key]);
    }
    load(&world, &plugin);
    assert_eq!(bound(&world), ["A alerts", "M-n new"]);
    world.crank(&["doctor"]).prints("`Nonsense`");
}

#[test]
fn doctor_says_when_the_plugin_is_not_loaded() {
    let world = World::new();
    world.tmux(&["new-session", "-d"]);
    world.crank(&["doctor"]).prints("not loaded");
}

#[test]
fn a_killed_workers_run_is_recovered_by_the_hook_which_runs_nothing_else() {
    let world = World::new();
    world.configure(&format!("check = '{}'", world.script("check", "mark checked")));
    start_with_plugin(&world, "");
    world.add_task("a", "");
    world.script_agent("trap '' HUP; mark agent $$; await never");
    world.sh("TMUX=$(tmux display -p '#{socket_path},#{pid},0') crank start a").ok();
    let agent = world.wait_for_mark("agent");
    let worker =
        world.tmux(&["display", "-p", "-t", world.status("a")["pane"].as_str().unwrap(), "#{pane_pid}"]);
    world.run("sh", &["-c", &format!("kill -KILL {worker}")]).ok();
    world.wait_until("the run is queued again", || {
        // Some builds of tmux notice an exit only with the next one.
        world.tmux(&["run-shell", "true"]);
        world.events("a").contains(&"requeued".to_owned())
    });
    assert!(!is_alive(&agent));
    assert!(world.marks("checked").is_empty());
    assert!(!world.tmux(&["show", "-s"]).contains("@crank-pane"));
}

#[test]
fn standing_alerts_are_shown_to_a_client_that_attaches_or_makes_a_session() {
    let world = World::new();
    start_with_plugin(&world, "");
    let add = ["add", "--task", "a", "--kind", "needs_help", "--message", "Red or green?", "--no-popup"];
    world.run("crank-alert", &add).ok();
    world.attach("work").wait_for("Red or green?");
    world.terminal("exec tmux -u new-session").wait_for("Red or green?");
}
