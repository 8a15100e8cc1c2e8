//! `crank dash`, driven by real keys in real tmux.

use crate::support::landing::{finish, join_queue, world_with_queue};
use crate::support::{Client, World};

fn line_of<'s>(screen: &'s str, id: &str) -> Option<&'s str> {
    screen.lines().find(|line| line.get(3..).is_some_and(|row| row.starts_with(&format!("{id} "))))
}

#[track_caller]
fn wait_for_row(client: &Client, id: &str, words: &str) {
    let holds = |screen: &str| line_of(screen, id).is_some_and(|line| line.contains(words));
    client.wait_until(&format!("the row of {id} says `{words}`"), holds);
}

/// Moves the cursor to the task's row, one step at a time.
#[track_caller]
fn choose(client: &Client, id: &str) {
    let cursor = |screen: &str| screen.lines().position(|line| line.starts_with(" > "));
    client.wait_until(&format!("the cursor is on {id}"), |screen| {
        let wanted = screen.lines().position(|line| Some(line) == line_of(screen, id));
        let (Some(at), Some(wanted)) = (cursor(screen), wanted) else { return false };
        if at != wanted {
            client.press(&[if at < wanted { "j" } else { "k" }]);
            client.wait_until("the cursor has moved", |screen| cursor(screen) != Some(at));
        }
        at == wanted
    });
}

#[test]
fn work_in_the_merge_queue_shows_its_place() {
    let world = world_with_queue("[ $files != a ] || await go", "", "");
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2)];
    world.wait_for_phase("b", "queued");
    let client = world.terminal("crank dash");
    wait_for_row(&client, "a", "checking #1");
    wait_for_row(&client, "b", "landing #2");
    client.wait_for("Running (2)");
    world.open_gate("go");
    client.wait_for("Finished (2)");
    finish(workers);
}

#[test]
fn a_fleet_is_watched_and_steered_from_the_keyboard() {
    let world = World::new();
    world.configure("check = 'true'\n[land]\nunsupervised = 'review'");
    world.script_agent(
        r#"case $CRANK_TASK_ID$CRANK_ATTEMPT in
        ask1) crank report blocked 'Which port?' ;;
        ask2) grep -o 'port 81' "$1" > README.md; crank done ;;
        *) echo "at work on $CRANK_TASK_ID"; await edit; echo mine > README.md; echo edited; await never ;;
        esac"#,
    );
    world.add_unsupervised("ask", "priority: 5");
    world.add_unsupervised("long", "");
    world.add_task("next", "depends_on: [ask]");
    let client = world.terminal("crank dash; echo \"ended with $?\"; read -r _");
    client.wait_for("no workers");
    wait_for_row(&client, "next", "after ask");

    world.crank(&["tmux", "--mode", "unsupervised", "-c", "2", "--detach"]).ok();
    wait_for_row(&client, "ask", "blocked");
    wait_for_row(&client, "long", "working");
    client.wait_for("1 needs you");
    choose(&client, "long");
    client.wait_for("at work on long");
    world.open_gate("edit");
    client.wait_for("edited");
    wait_for_row(&client, "long", "+1 -1");

    choose(&client, "ask");
    client.press(&["a"]);
    client.wait_for("Which port?");
    client.type_text("--use port 81");
    client.press(&["Enter"]);
    wait_for_row(&client, "ask", "needs review");
    wait_for_row(&client, "ask", "[≠ long]");
    client.wait_for("will conflict with long in README.md");
    client.press(&["v", "G"]);
    client.wait_for("1 +port 81");
    client.press(&["q", "l"]);
    client.wait_for("Land ask?");
    client.press(&["n", "?"]);
    client.wait_for("nudge its agent");
    assert_eq!(world.phase("ask"), "review");
    client.press(&["q", "l", "y"]);
    wait_for_row(&client, "ask", "landed");
    assert_eq!(world.read("README.md"), "port 81\n");

    client.resize(160, 30);
    client.wait_for("│ ── ask");
    choose(&client, "long");
    client.press(&["c", "y"]);
    wait_for_row(&client, "long", "cancelled");
    client.press(&["r", "y"]);
    wait_for_row(&client, "long", "working");
    choose(&client, "next");
    client.press(&["s"]);
    client.wait_for("at work on next");

    client.press(&["Enter"]);
    let pane = world.status("next")["pane"].as_str().unwrap().to_owned();
    world.wait_until("the terminal shows that pane", || {
        world.tmux(&["list-clients", "-F", "#{pane_id}"]) == pane
    });
    client.press(&["C-b", "d"]);
    client.wait_for("ended with 0");
}

#[test]
fn a_landing_is_undone_and_a_jump_from_its_own_pane_leaves_it_open() {
    let world = World::new();
    world.add_command("a", "touch file", "");
    world.drain().ok();
    world.tmux(&["new-session", "-d", "-s", "work", "crank", "dash"]);
    let client = world.attach("work");
    wait_for_row(&client, "a", "+0 -0");
    client.press(&["u"]);
    client.wait_for("Revert the commit that landed a?");
    client.press(&["y"]);
    client.wait_for_no("Finished (1)");
    assert!(!world.repo.join("file").exists());
    world.crank(&["digest"]).prints("since reopened");
    client.press(&["Enter"]);
    client.wait_for_no("enter jump");
    client.press(&["C-b", "l"]);
    client.wait_for("enter jump");
}

#[test]
fn a_draft_that_an_agent_has_filed_is_opened_with_one_key() {
    let world = World::new();
    world.add_task("idea", "status: draft\ndiscovered_from: a1b2");
    let client = world.terminal("crank dash");
    wait_for_row(&client, "idea", "Task idea (filed by a1b2)");
    client.wait_for("o open");
    client.press(&["o"]);
    wait_for_row(&client, "idea", "ready");
}

#[test]
fn other_repositories_are_one_key_away() {
    let world = World::new();
    world.add_task("mine", "");
    let add = "git init -q -b main ../$1; mkdir ../$1/.crank; echo \"# In $1\" > ../$1/.crank/t.md";
    world.sh(&format!("add() {{ {add}; crank-claim -C ../$1 t; }}; add busy; add over; add gone")).ok();
    world.sh("crank -C ../over done t; rm -r ../gone").ok();
    world.sh("cd /; crank-alert add --task job --kind failed --title 'From a script' --no-popup").ok();
    let client = world.terminal("crank dash");
    client.wait_for("1 alert in other repositories");
    client.wait_for("Task mine");
    assert!(!client.screen().contains("In busy"));
    client.press(&["A"]);
    for words in ["all repositories", "In busy", "From a script", "Task mine"] {
        client.wait_for(words);
    }
    assert!(!client.screen().contains("In over") && !client.screen().contains("gone"));
    client.press(&["A"]);
    client.wait_for_no("In busy");
    world.terminal("cd /; crank dash").wait_for("In busy");
}

#[test]
fn the_dashboard_outlives_a_broken_config_and_a_dead_worker_and_obeys_no_color() {
    let world = World::new();
    world.add_command("a", "echo started; await never", "");
    let worker = world.start_worker();
    let [plain, coloured] = ["NO_COLOR=1 crank dash", "crank dash"].map(|script| world.terminal(script));
    for client in [&plain, &coloured] {
        client.wait_for("started");
    }
    let has_colour = |client: &Client| client.styled_screen().contains("[38;5;");
    assert_eq!((has_colour(&plain), has_colour(&coloured)), (false, true));
    worker.kill();
    plain.wait_for("no workers");
    world.write(".crank/config.toml", "chekc = 1");
    plain.wait_for("chekc");
    wait_for_row(&plain, "a", "queued");
}

#[test]
fn looking_runs_nothing_and_leaves_nothing() {
    let world = World::new();
    world.add_command("a", "echo new > README.md; mark edited; await never", "");
    let _worker = world.start_worker();
    world.wait_for_mark("edited");
    let trap = world.script("trap", "mark ran \"$*\"; exit 1");
    world.write(".git/info/attributes", "* filter=x diff=x\n");
    for key in ["filter.x.clean", "diff.x.textconv", "diff.x.command", "diff.external", "core.fsmonitor"] {
        world.git(&["config", key, &format!("{trap} {key}")]);
    }
    let client = world.terminal("mkdir ../tmp; TMPDIR=$WORLD/tmp crank dash; echo ended; read -r _");
    wait_for_row(&client, "a", "+1 -1");
    client.press(&["Tab"]);
    client.wait_for("+new");
    client.press(&["Tab"]);
    client.wait_for("Do a.");
    client.press(&["v", "G"]);
    client.wait_for("1 +new");
    client.press(&["l"]);
    client.wait_for("cannot land a: it is working");
    client.press(&["q"]);
    client.press(&["q"]);
    client.wait_for("ended");
    assert_eq!(world.marks("ran"), [""; 0]);
    assert_eq!(std::fs::read_dir(world.root.join("tmp")).unwrap().count(), 0);
}

#[test]
fn quitting_ends_a_slow_look_and_removes_its_files() {
    let world = World::new();
    world.add_command("a", "touch file", "");
    world.drain().ok();
    let git = which::which("git").unwrap();
    let slow = r#"case "$*" in *diff-tree*) mark looking x; await never ;; esac"#;
    world.script("bin/git", &format!("{slow}; exec '{}' \"$@\"", git.display()));
    let client = world.terminal("mkdir ../tmp; TMPDIR=$WORLD/tmp crank dash; echo ended; read -r _");
    world.wait_for_mark("looking");
    client.press(&["q"]);
    client.wait_for("ended");
    assert_eq!(std::fs::read_dir(world.root.join("tmp")).unwrap().count(), 0);
}

#[test]
fn a_reminder_does_not_reset_the_age_of_a_question() {
    let world = World::new();
    world.configure("[limits]\nremind = '1ms'");
    world.add_unsupervised("a", "");
    world.script_agent("crank report blocked 'Which port?'");
    world.drain().ok();
    let fired = || world.alerts()[0]["created_at"].clone();
    let (since, first) = (world.status("a")["since"].clone(), fired());
    world.wait_until("it has fired again", || world.crank(&["tick"]).code == Some(0) && fired() != first);
    assert_eq!(world.status("a")["since"], since);
}

#[test]
fn without_a_terminal_it_names_the_commands_to_use() {
    World::new().crank(&["dash"]).exits(2).says("needs a terminal").says("crank status");
}

#[test]
fn a_nudge_reaches_the_chosen_agent() {
    let world = World::new();
    world.script_agent("echo listening; read -r line; mark heard \"$line\"; await never");
    world.add_unsupervised("a", "");
    world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
    world.wait_for_screen("listening");
    let client = world.terminal("crank dash");
    wait_for_row(&client, "a", "working");
    client.press(&["n"]);
    client.wait_for("Nudge a");
    client.type_text("try the other port");
    client.wait_for("try the other port");
    client.press(&["Enter"]);
    assert_eq!(world.wait_for_mark("heard"), "try the other port");
}
