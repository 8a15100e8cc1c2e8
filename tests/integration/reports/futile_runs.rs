//! An old base, an uncommitted file and an unread `.crank/` are named, and hold nothing back.

use crate::support::World;

const BEHIND: &str = "`main` is 1 commit behind `origin/main`";

fn add_origin(world: &World) {
    world
        .sh("git init -q --bare ../origin && git remote add origin ../origin && git push -qu origin main")
        .ok();
}

fn add_task_saying(world: &World, body: &str) {
    world.write(".crank/a.md", format!("---\nsupervision: unsupervised\n---\n{body}\n"));
    world.script_agent(r#"cp "$CRANK_PROMPT_FILE" "$WORLD/prompt"; touch work; crank done"#);
}

#[test]
fn a_base_behind_its_upstream_has_one_alert_until_it_is_pulled() {
    let world = World::new();
    world.commit_all();
    add_origin(&world);
    world.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    world.add_command("a", "touch a", "");
    world.crank(&["doctor"]).exits(0).prints(BEHIND).prints("git pull --ff-only");
    world.crank(&["why", "a"]).prints(BEHIND);
    world.crank(&["tmux", "--mode=unsupervised", "--dry-run"]).says(BEHIND);
    assert!(world.alerts().is_empty());
    world.drain().exits(0).says(BEHIND);
    assert_eq!(world.landed(), ["a"]);
    assert!(world.alerts()[0]["message"].as_str().unwrap().contains(BEHIND));

    world.sh("rm ~/.crank/alerts/*.json").ok();
    world.add_command("b", "touch b", "");
    world.drain().exits(0).says("git pull --rebase");
    assert!(world.alerts().is_empty(), "a dismissed alert has come back");
    world.git(&["pull", "--quiet", "--rebase"]);
    world.drain().ok();

    world.sh("git push -q && git reset -q --hard HEAD~").ok();
    world.add_command("c", "touch c", "");
    world.drain().ok();
    assert_eq!(world.alerts().len(), 1);
    world.git(&["pull", "--quiet", "--rebase"]);
    world.drain().ok();
    assert!(world.alerts().is_empty());
}

#[test]
fn an_ordinary_task_starts_no_git_for_these_warnings() {
    let world = World::new();
    add_origin(&world);
    world.git(&["pack-refs", "--all"]);
    world.commit_all();
    add_task_saying(&world, "Edit README.md, and add docs/new.md.");
    world.add_command("b", "touch b", "");
    let log = world.sh("export CRANK_LOG=debug; crank worker --mode unsupervised --drain").exits(0).stderr;
    assert_eq!(world.landed(), ["a", "b"]);
    assert!(
        log.contains("starting git") && !log.contains("upstream") && !log.contains("--get-regexp"),
        "{log}"
    );
    let log = world.sh("CRANK_LOG=debug crank task list").exits(0).stderr;
    assert!(!log.contains("starting git"), "{log}");
}

#[test]
fn uncommitted_files_are_named_and_the_agent_is_pointed_at_all_but_secrets() {
    let world = World::new();
    world.configure("check = 'true'\ncopy = ['copied.txt']");
    world.write(".gitignore", ".env\nnotes/\ncopied.txt\nnode_modules\n");
    world.write("clean.md", "");
    world.commit_all();
    let quiet = ["clean.md", "copied.txt", "node_modules/x/README.md"];
    let readable = ["docs/plan.md", "notes/idea.md", "README.md"];
    for path in [&quiet[1..], &readable, &[".env"]].concat() {
        world.write(path, "text\n");
    }
    add_task_saying(&world, &format!("Use .env, {} and {}.", readable.join(", "), quiet.join(", ")));
    for said in
        [world.crank(&["doctor"]).ok(), world.crank(&["why", "a"]).ok(), world.drain().exits(0).stderr]
    {
        for words in [
            "names docs/plan.md, which is not committed on `main`",
            "names notes/idea.md, which git ignores",
            "names .env, which git ignores",
            "names README.md, whose uncommitted changes",
        ] {
            assert!(said.contains(words), "{words}: {said}");
        }
        assert!(!quiet.iter().any(|path| said.contains(path)), "{said}");
    }
    assert_eq!(world.landed(), ["a"]);
    let prompt = world.read(world.root.join("prompt"));
    let listed = format!("- {}/", world.repo.display());
    let paths: Vec<&str> = prompt.lines().filter_map(|line| line.strip_prefix(&listed)).collect();
    assert_eq!(paths, ["README.md", "docs/plan.md", "notes/idea.md"]);
}

#[test]
fn start_names_an_uncommitted_file_and_starts_all_the_same() {
    let world = World::new();
    add_task_saying(&world, "Follow plan.md.");
    world.write("plan.md", "");
    world.crank(&["start", "a"]).exits(0).says("a is running").says("task a names plan.md");
}

#[test]
fn tasks_in_a_subproject_are_named() {
    let world = World::new();
    world.write("web/.crank/w1.md", "Fix the header\n");
    world.write("web/src/page", "");
    world.write("libs/deep/down/.crank/d1.md", "");
    world.write("old/.crank/o1.md", "---\nstatus: closed\n---\n");
    world.sh("git init -q nested && mkdir nested/.crank && touch nested/.crank/n1.md").ok();
    let unread = "web/.crank, which contains 1 task (w1)";
    world.crank(&["task", "list"]).exits(0).says(unread);
    world.terminal("crank-pick").wait_for("crank does not read");
    world.add_task("a", "");
    assert_eq!(world.crank(&["task", "list"]).stderr, "");
    world.crank(&["-C", "web/src", "task", "list"]).says(unread).prints("Task a");
    let report = world.crank(&["doctor"]).prints(unread).prints("(d1)").ok();
    assert!(!report.contains("(o1)") && !report.contains("(n1)"), "{report}");
}

#[test]
fn another_worktree_is_named_only_for_tasks_of_its_own() {
    let world = World::new();
    world.add_task("shared", "");
    world.add_task("deleted", "");
    world.commit_all();
    world.git(&["worktree", "add", "--quiet", "../side"]);
    world.git(&["rm", "--quiet", ".crank/deleted.md"]);
    world.commit_all();
    assert_eq!(world.sh("cd ../side && crank task list").stderr, "");
    world.write(world.root.join("side/.crank/mine.md"), "");
    let unread = "side/.crank, which contains 1 task (mine)";
    world.sh("cd ../side && crank task list").says(unread);
    world.crank(&["doctor"]).prints(unread);
}
