//! `crank forecast`.

use serde_json::json;

use crate::support::{Background, World};

/// A world with a file of thirty numbered lines.
fn with_lines() -> World {
    let world = World::named("re:po");
    world.write("lines", (1..=30).map(|line| format!("{line}\n")).collect::<String>());
    world.commit_all();
    world
}

/// A run that has done `script` and keeps running. `edit N` rewrites that line.
fn running(world: &World, id: &str, script: &str) -> Background {
    let edit = r#"edit() { sed "$1s/.*/by $CRANK_TASK_ID/" lines > new; mv new lines; }"#;
    world.add_command(id, &format!("{edit}; {script}; mark {id}; await never"), "");
    let worker = world.start_worker();
    world.wait_for_mark(id);
    worker
}

#[test]
fn only_edits_to_the_same_lines_conflict_committed_or_not() {
    let world = with_lines();
    let _workers = [
        running(&world, "a", "edit 2; git commit -qam a; echo a > 'new file'"),
        running(&world, "b", "edit 2; echo b > 'new file'"),
        running(&world, "far", "edit 29"),
    ];
    let worktree = world.worktree("b").display().to_string();
    let traces = || {
        let status = world.git(&["--no-optional-locks", "-C", &worktree, "status", "--porcelain"]);
        let index = std::fs::read(world.repo.join(".git/worktrees/b/index")).unwrap();
        (status, index, world.git(&["count-objects"]), world.git(&["for-each-ref"]))
    };
    let before = traces();
    assert_eq!(world.json(&["forecast"]), json!([{ "tasks": ["a", "b"], "files": ["lines", "new file"] }]));
    world.crank(&["forecast"]).exits(0).prints("a  b  lines").says("1 conflicting pair among 3");
    assert_eq!(traces(), before);
}

#[test]
fn a_run_is_not_blamed_for_what_the_base_did_before_it_began() {
    let world = with_lines();
    let _early = running(&world, "early", "edit 2");
    world.write("lines", world.read("lines").replacen("2\n", "by the user\n", 1));
    world.commit_all();
    let _late = running(&world, "late", "edit 29");
    assert_eq!(world.json(&["forecast"]), json!([]));
    world.crank(&["forecast"]).says("early conflicts with `main` itself, in lines");
}

#[test]
fn a_deletion_conflicts_with_an_edit_and_a_rename_does_not() {
    let world = with_lines();
    let _workers = [
        running(&world, "edit", "edit 2"),
        running(&world, "mv", "mv lines moved"),
        running(&world, "rm", "rm lines"),
    ];
    let forecast = world.json(&["forecast"]);
    let pairs: Vec<_> = forecast.as_array().unwrap().iter().map(|it| it["tasks"].clone()).collect();
    assert_eq!(pairs, [json!(["edit", "rm"]), json!(["mv", "rm"])]);
}

#[test]
fn looking_runs_no_filter_driver_hook_or_monitor() {
    let world = with_lines();
    let _workers = ["a", "b"].map(|id| running(&world, id, "edit 2"));
    let trap = world.script("trap", "mark ran \"$*\"; exit 1");
    world.write(".git/info/attributes", "* filter=x=y merge=x diff=x\n");
    world.write_script(".git/hooks/post-index-change", "mark ran hook");
    for key in
        ["filter.x=y.clean", "filter.x=y.process", "merge.x.driver", "diff.x.textconv", "core.fsmonitor"]
    {
        world.git(&["config", key, &format!("{trap} {key}")]);
    }
    world.git(&["config", "filter.x=y.required", "true"]);
    assert_eq!(world.json(&["forecast"])[0]["files"], json!(["lines"]));
    assert_eq!(world.marks("ran"), [""; 0]);
}

#[test]
fn a_run_that_cannot_be_judged_is_named_and_hides_no_other() {
    let world = with_lines();
    let _workers = [
        running(&world, "a", "edit 2"),
        running(&world, "b", "edit 2"),
        running(&world, "odd", "git init -q inner"),
    ];
    world.crank(&["forecast"]).exits(1).prints("a  b  lines").says("skipped odd");
}
