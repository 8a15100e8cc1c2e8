//! The unsupervised worker, from claim to clean-up.

use crate::support::World;

fn assert_tidy(world: &World) {
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[test]
fn an_agents_work_lands_as_one_commit_that_closes_the_task() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.commit_all();
    world.script_agent(
        "grep -q 'Do a.' \"$1\" || exit 1
         echo 1 > one.txt; git add one.txt; git commit -qm 'its own commit'
         echo \"$CRANK_TASK_ID $CRANK_SUPERVISION $CRANK_LANE $CRANK_ATTEMPT\" > two.txt
         crank done --note 'Both files.'; await never",
    );
    world.drain().ok();
    assert_eq!(world.read("two.txt"), "a unsupervised work 1\n");
    assert_eq!(world.git(&["show", "--name-only", "--format=%s"]), "Task a\n\n.crank/a.md\none.txt\ntwo.txt");
    assert!(
        world.git(&["log", "-1", "--format=%b"]).starts_with("Both files.\n\nCrank-Task: a\nCrank-Run: a.")
    );
    assert!(world.git(&["log", "--format=%s", "--glob=refs/crank/landed"]).contains("its own commit"));
    assert_eq!(world.events("a"), ["task_started", "task_completed", "landed"]);
    assert_eq!(world.status("a")["gate"], "merged");
    assert!(world.alerts().is_empty());
    assert_tidy(&world);
}

#[test]
fn a_diamond_lands_in_order_and_each_task_sees_its_parents() {
    let world = World::new();
    world.add_command("d", "cat b c > d", "depends_on: [b, c]\npriority: 5");
    world.add_command("b", "cat a > b", "depends_on: [a]");
    world.add_command("c", "cat a > c", "depends_on: [a]");
    world.add_command("a", "echo root > a", "priority: 1");
    world.commit_all();
    world.crank(&["tmux", "--mode", "unsupervised", "-c", "3", "--detach"]).ok();
    world.crank(&["wait", "d"]).ok();
    let landed = world.landed();
    assert_eq!((landed.len(), &*landed[0], &*landed[3]), (4, "a", "d"));
    assert_eq!(world.read("d"), "root\nroot\n");
    assert_tidy(&world);
}

#[test]
fn four_workers_landing_at_once_all_succeed() {
    let world = World::new();
    let ids = ["a", "b", "c", "d"];
    ids.iter().for_each(|id| world.add_command(id, "echo > $CRANK_TASK_ID; mark ready; await go", ""));
    world.commit_all();
    let workers = ids.map(|_| world.start_drain());
    world.wait_until("all four are ready to land", || world.marks("ready").len() == 4);
    world.open_gate("go");
    workers.into_iter().for_each(|worker| drop(worker.wait().ok()));
    let mut landed = world.landed();
    landed.sort();
    assert_eq!(landed, ids);
    assert_tidy(&world);
}

#[test]
fn done_with_a_failing_check_never_lands() {
    let world = World::new();
    world.configure("check = 'echo the widget is broken; test ! -e work.txt'");
    world.add_unsupervised("a", "");
    world.script_agent(
        "echo $CRANK_ATTEMPT > work.txt; mark told \"$(grep -c '^the widget is broken' \"$1\")\"; crank done",
    );
    world.drain().exits(1);
    assert_eq!(world.marks("told"), ["0", "1", "1"]);
    assert_eq!(world.events("a"), ["task_started", "retry", "retry", "task_failed"]);
    assert!(world.landed().is_empty());
    assert_eq!(world.read(world.worktree("a").join("work.txt")), "3\n");
    assert_eq!(world.git(&["show", "crank/a:work.txt"]), "3");
    world.crank(&["logs", "a"]).prints("the widget is broken");
    assert_eq!(world.alerts()[0]["kind"], "failed");
}

#[test]
fn a_second_attempt_can_pass_the_check() {
    let world = World::new();
    world.add_command("a", "echo $CRANK_ATTEMPT > n", "check: grep 2 n");
    world.drain().ok();
    assert_eq!(world.read("n"), "2\n");
}

#[test]
fn what_the_check_leaves_behind_does_not_land() {
    let world = World::new();
    world.add_command("a", "echo > work", "check: echo > litter; echo more >> README.md");
    world.drain().ok();
    assert_eq!(world.git(&["show", "--name-only", "--format="]), "work");
}

#[test]
fn copy_and_setup_furnish_the_worktree() {
    let world = World::new();
    world.configure("copy = ['.env', 'certs', 'notes.txt']\nsetup = 'cat .env certs/key > built'");
    world.write(".gitignore", ".env\ncerts/\nbuilt\n");
    world.commit_all();
    world.write(".env", "secret\n");
    world.write("certs/key", "key\n");
    world.write("notes.txt", "not ignored\n");
    world.add_command("a", "cp built result", "");
    world.drain().exits(0).says("notes.txt was not copied");
    assert_eq!(world.read("result"), "secret\nkey\n");
    assert_eq!(world.git(&["show", "--name-only", "--format="]), "result");
}

#[test]
fn a_failing_setup_or_command_fails_the_task_and_keeps_its_worktree() {
    let world = World::new();
    world.configure("setup = 'test $CRANK_TASK_ID != a'");
    world.add_command("a", "mark ran", "");
    world.add_command("b", "echo half > draft; echo no disk >&2; exit 3", "");
    world.drain().exits(1);
    world.crank(&["why", "a"]).prints("failed").prints("the setup");
    world.crank(&["why", "b"]).prints("exit code 3").prints("no disk");
    assert!(world.marks("ran").is_empty());
    assert_eq!(world.read(world.worktree("b").join("draft")), "half\n");
}

#[test]
fn supervised_tasks_are_never_touched() {
    let world = World::new();
    world.add_task("mine", "priority: 5\nrun: touch x");
    world.drain().exits(0).says("mine: skipped");
    assert_eq!(world.phase("mine"), "ready");
    assert!(world.events("mine").is_empty());
}

#[test]
fn an_unsupervised_agent_can_neither_ask_nor_approve() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.add_task("z", "status: needs_human");
    world.script_agent(
        "for command in 'ask-for-help which' 'report needs-decision' 'land a' 'answer a yes' 'task close a' 'done b' 'task set z status cancelled' 'cancel z'; do
           crank $command; mark codes $?
         done
         touch work; crank done",
    );
    world.drain().ok();
    assert_eq!(world.marks("codes"), ["4"; 8]);
    assert_eq!(world.events("a"), ["task_started", "task_completed", "landed"]);
}

#[test]
fn a_custom_agent_gets_its_placeholders_and_may_be_done_on_exit() {
    let world = World::new();
    let program = world.script("other", "printf '%s|%s' \"$1\" \"$2\" > got");
    world.configure(&format!("check = 'true'\n[agents.other]\ncommand = ['{program}', '-m={{model}}', '{{prompt}}']\ndone_on_exit = true"));
    world.add_unsupervised("a", "coding_agent: other\nmodel: small");
    world.drain().ok();
    assert!(world.read("got").starts_with("-m=small|# Task a: Task a\n\nDo a.\n"), "{}", world.read("got"));
}

#[test]
fn an_untracked_task_is_closed_in_place_and_the_agents_edit_to_its_own_file_is_dropped() {
    let world = World::new();
    world.add_command("tracked", "echo 'status: cancelled' > .crank/tracked.md; touch one", "");
    world.commit_all();
    world.add_command("loose", "touch two", "");
    world.drain().ok();
    assert!(world.read(".crank/tracked.md").ends_with("Do tracked.\n"));
    assert_eq!((world.phase("tracked"), world.phase("loose")), ("closed".into(), "closed".into()));
    assert_eq!(world.git(&["status", "--porcelain"]), "?? .crank/loose.md");
}
