//! What each key does.

use super::{load, pick_first_task, plugin_checkout, start_server, start_with_plugin};
use crate::support::{World, bin_dir};

#[test]
fn the_pick_key_starts_a_task_beside_the_user_with_the_sessions_environment() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.script_agent(r#"mark agent "$FLAVOUR"; await never"#);
    start_with_plugin(&world, "set-environment -g FLAVOUR plain\nset-environment -g TMUX_PANE %99");
    world.tmux(&["set-environment", "-t", "work", "FLAVOUR", "mint"]);
    let client = world.attach("work");
    pick_first_task(&client);
    assert_eq!(world.wait_for_mark("agent"), "mint");
    client.wait_for("a working");
    assert_eq!(world.panes("#{session_name} #{window_active}"), ["work 1", "work 0"]);

    assert_eq!(world.panes("#{pane_in_mode}"), ["0", "0"]);
}

#[test]
fn with_the_slot_busy_the_picker_queues_a_task_or_runs_a_new_plan_alongside() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.script_agent(
        r#"mark agent "$CRANK_ROLE $(head -n 1 "$1")"; await "end-$CRANK_ROLE"; crank report failed no"#,
    );
    start_with_plugin(&world, "");
    let client = world.attach("work");
    pick_first_task(&client);
    world.wait_for_mark("agent");

    client.press(&["C-b", "T"]);
    client.wait_for("Do b.");
    client.press(&["Enter"]);
    client.wait_for("b cannot start while a is running");
    client.press(&["Enter"]);
    client.wait_for_no_popup();
    assert_eq!(world.phase("b"), "queued");

    client.press(&["C-b", "T"]);
    client.wait_for("p plan");
    client.press(&["p"]);
    client.wait_for("What is the goal?");
    client.type_text("Export as CSV\r");
    client.wait_for("run it alongside");
    client.press(&["a"]);
    world.wait_until("the plan runs", || world.marks("agent").len() == 2);
    let second = &world.marks("agent")[1];
    assert!(second.starts_with("plan ") && second.ends_with("Plan: Export as CSV"), "{second}");
    world.open_gate("end-author");
    world.open_gate("end-plan");
    world.wait_for_phase("b", "failed");
}

#[test]
fn errors_from_a_key_are_shown_until_they_are_dismissed() {
    let world = World::new();
    start_with_plugin(&world, "set-environment -g EDITOR false");
    let client = world.attach("work");
    let expect = |key, words| {
        client.press(&["C-b", key]);
        client.wait_for(words);
        client.wait_for("Press ");
        client.press(&["Enter"]);
        client.wait_for_no_popup();
    };
    expect("N", "the editor `false` ended with exit code 1");
    let outside = world.root.join("#(touch x); $(touch y)");
    std::fs::create_dir(&outside).unwrap();
    client.type_text("cd ../?\\(touch*; echo \"is $?\"\r");
    client.wait_for("is 0");
    expect("T", "#(touch x); $(touch y) is not in a git");
    assert_eq!(world.sh(r#"find "$WORLD" -name x -o -name y"#).ok(), "");
    world.tmux(&["set", "-g", "@crank-bin-dir", "~/nowhere"]);
    expect("A", "home/nowhere");
}

#[test]
fn keys_work_in_the_shell_of_a_task_whose_worktree_has_gone() {
    let world = World::new();
    world.add_task("a", "");
    world.add_task("b", "");
    world.script_agent("touch file; crank done");
    start_with_plugin(&world, "");
    world.crank(&["start", "a"]).ok();
    world.wait_for_screen("This is a shell in");
    world.run("crank-alert", &["dismiss", "--all"]).ok();
    let client = world.attach("crank-repo");
    world.crank(&["land", "a"]).ok();
    world.wait_until("its window is a mere shell", || world.window_names().contains(&"a shell".into()));
    client.press(&["C-b", "T"]);
    client.wait_for("Do b.");
}

#[test]
fn a_space_and_an_apostrophe_in_every_path_break_nothing() {
    let world = World::named("Ann's repo");
    let plugin = plugin_checkout(&world, "Ann's plugins & #things");
    let binaries = world.root.join("Ann's bin");
    let copy = r#"mkdir "$2" && cd "$1" && cp crank crank-pick crank-alert crank-alerts-popup "$2""#;
    world.run("sh", &["-c", copy, "sh", bin_dir().to_str().unwrap(), binaries.to_str().unwrap()]).ok();
    let agent = world.script("Ann's agent", "echo made > file; crank done");
    world.configure(&format!(
        "check = 'true'\nagent = 'ann'\n[land]\nsupervised = 'merge'\n[agents.ann]\ncommand = [\"{agent}\"]"
    ));
    let editor = world.script("editor", r#"echo '# Written by key' > "$1""#);
    start_server(&world, "set -g status-right '<#{crank_status}>'\nset -g status-interval 1");
    world.tmux(&["set", "-g", "@crank-bin-dir", binaries.to_str().unwrap()]);
    world.tmux(&["set-environment", "-g", "EDITOR", &editor]);
    load(&world, &plugin);
    let client = world.attach("work");

    client.press(&["C-b", "N"]);
    client.wait_for("Written by key");
    client.wait_for_no_popup();
    pick_first_task(&client);
    client.wait_for("Landed.");
    assert_eq!(world.read("file"), "made\n");
    client.wait_until("the status line counts the alert", |screen| {
        screen.lines().last().and_then(|line| line.rsplit_once('<')).is_some_and(|(_, it)| it.contains('1'))
    });
    world.tmux(&["detach-client", "-s", "work"]);
    world.run("crank-alert", &["dismiss", "--all"]).ok();

    for (key, words) in [("A", "No pending alerts"), ("G", "q quit")] {
        let client = world.attach("work");
        client.press(&["C-b", key]);
        client.wait_for(words);
    }
    assert_eq!(world.sh(r#"find "$WORLD" -name 'Ann' -o -name 'Anns*' -o -name "Ann's""#).ok(), "");
    assert_eq!(world.read_if_present(world.home().join(".crank/plugin.log")), None);
}

#[test]
fn the_dash_key_opens_a_popup_that_a_jump_closes() {
    let world = World::new();
    world.add_task("a", "");
    world.script_agent("echo \"at work on $CRANK_TASK_ID\"; await never");
    start_with_plugin(&world, "");
    let client = world.attach("work");
    client.press(&["C-b", "G"]);
    client.wait_for("s start");
    client.press(&["s"]);
    client.wait_for("Running (1)");
    client.wait_for("a is running in tmux window");
    client.press(&["Enter"]);
    client.wait_for_no_popup();
    client.wait_for("at work on a");
}

#[test]
fn a_title_stays_text_in_the_message_the_picker_and_the_window() {
    let world = World::new();
    world.write("../draft", "---\ntitle: \"#(touch x); $(touch y) %H #{pid} \\e[2J;\"\n---\n");
    let editor = world.script("editor", r#"cp "$WORLD/draft" "$1""#);
    world.script_agent("mark began; await never");
    start_with_plugin(&world, &format!("set-environment -g EDITOR {editor}"));
    let (client, title) = (world.attach("work"), "#(touch x); $(touch y) %H #{pid} \u{fffd}[2J;");
    client.press(&["C-b", "N"]);
    client.wait_for(title);
    client.wait_for_no_popup();
    client.press(&["C-b", "T"]);
    client
        .wait_until("the picker shows it", |screen| screen.contains("enter pick") && screen.contains(title));
    client.press(&["Enter"]);
    world.wait_for_mark("began");
    assert_eq!(world.panes("#{@crank-title}"), ["", title]);
    assert_eq!(world.sh(r#"find "$WORLD" -name x -o -name y"#).ok(), "");
}
