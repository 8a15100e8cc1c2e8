//! Workers in tmux windows.

use crate::support::World;

const ONE_WORKER: [&str; 4] = ["tmux", "--mode", "unsupervised", "--detach"];

#[test]
fn running_it_again_adds_only_the_missing_workers() {
    let world = World::new();
    world.crank(&[&ONE_WORKER[..], &["-c", "2"]].concat()).exits(0).says("(2 new)").prints("crank-repo");
    world.crank(&[&ONE_WORKER[..], &["-c", "3"]].concat()).exits(0).says("(1 new)");
    world.crank(&ONE_WORKER).exits(0).says("(0 new)");
    assert_eq!(world.panes("#{session_name}"), ["crank-repo"; 3]);
    world.crank(&["stop"]).ok();
    world.wait_until("the windows have closed", || world.window_names().is_empty());
}

#[test]
fn stopping_the_workers_leaves_the_user_in_tmux() {
    let world = World::new();
    let _person = world.person_at("work");
    world.crank(&ONE_WORKER).ok();
    world.tmux(&["switch-client", "-t", "crank-repo"]);
    world.crank(&["stop"]).ok();
    world.wait_until("the workers' session has closed", || world.panes("#{session_name}") == ["work"]);
    world.wait_until("the user is back in their own session", || world.in_view("#{session_name}") == "work");
}

#[test]
fn an_idle_worker_says_what_it_waits_for_and_wakes_on_a_new_file() {
    let world = World::new();
    let check = world.script("check", "await checked");
    world.configure(&format!("check = '{check}'\n[limits]\npoll = '1h'"));
    world.add_unsupervised("later", "depends_on: [missing]");
    world.add_task("broken", "status: maybe");
    world.crank(&ONE_WORKER).ok();
    world.wait_for_screen("later: waiting for dependencies");
    world.wait_for_screen("broken.md: line 3");
    assert_eq!(world.window_names(), ["idle"]);
    world.add_command("a", "await worked; touch a", "");
    for (name, gate) in [("a working", "worked"), ("a checking", "checked"), ("idle", "nothing")] {
        world.wait_until(&format!("the window is named `{name}`"), || world.window_names() == [name]);
        world.open_gate(gate);
    }
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn an_agent_has_the_starters_environment_and_the_panes_keyboard() {
    let world = World::new();
    world.tmux(&["new-session", "-d", "-s", "earlier"]);
    world.add_unsupervised("a", "");
    world.script_agent(
        "echo 'your name?'; read -r name; echo \"$name $SECRET $TMUX_PANE\" > file; crank done",
    );
    world.sh("SECRET=shh crank tmux --mode unsupervised --detach").ok();
    world.wait_for_screen("your name?");
    let pane = world.status("a")["pane"].as_str().unwrap().to_owned();
    world.tmux(&["send-keys", "-t", &pane, "crank", "Enter"]);
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.read("file"), format!("crank shh {pane}\n"));
}
