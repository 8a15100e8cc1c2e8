//! From the push to the closed task, and what people do meanwhile.

use super::Scene;
use crate::support::github::TOKEN;

#[test]
fn an_approved_head_is_merged_and_its_dependant_starts_from_it() {
    let scene = Scene::new("auto_merge = true");
    scene.add_unsupervised("a", "");
    scene.add_command("b", "cp file copy", "depends_on: [a]");
    scene.commit_all();
    scene.git(&["push", "--quiet", "origin", "main"]);
    scene.work("a");
    let pull = scene.github.data().pull(1).clone();
    assert_eq!((&*pull.branch, &*pull.title), ("crank/a", "Task a"));
    assert!(pull.body.contains("Wrote it") && pull.body.contains("Do a."));
    assert_eq!((&*scene.tick(), &*scene.phase("b")), ("waiting-approval", "waiting"));
    scene.crank(&["why", "a"]).prints("it is waiting for approval").prints("widgets/pull/1 was open");
    assert_eq!(scene.alerts().len(), 1);

    scene.github.data().approve(1);
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("merged", "closed"));
    assert_eq!(scene.git(&["rev-parse", "main"]), scene.github.data().tip("main"));
    assert_eq!(scene.git(&["rev-list", "--count", "origin/main..main"]), "0");
    assert_eq!(scene.landed(), ["a"]);
    assert!(scene.read(".crank/a.md").contains("status: closed"));
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    assert!(scene.alerts().is_empty());
    scene.crank(&["diff", "a"]).prints("+a 1");
    scene.crank(&["status", "a"]).prints("widgets/pull/1");
    scene.work("b");
    assert_eq!(scene.github.data().file("crank/b", "copy"), "a 1");
}

#[test]
fn without_auto_merge_the_button_closes_the_task_after_one_lookup() {
    let scene = Scene::opened("");
    scene.github.data().approve(1);
    scene.crank(&["land", "a"]).exits(4).says("waiting for you to merge it");
    assert_eq!((&*scene.tick(), scene.github.count("PUT")), ("waiting-approval", 0));
    scene.github.data().merge(1, "");
    scene.github.data().calls.clear();
    assert_eq!((&*scene.tick(), &*scene.tick()), ("merged", "merged"));
    assert_eq!(scene.github.data().calls, ["POST /graphql"]);
    assert_eq!((&*scene.phase("a"), &*scene.read("file")), ("closed", "a 1\n"));
}

#[test]
fn a_closed_pull_request_rejects_the_work_and_a_retry_reopens_the_same_one() {
    let scene = Scene::opened("");
    scene.github.data().close(1);
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("closed", "failed"));
    scene.crank(&["why", "a"]).prints("closed without being merged");
    scene.script_agent("echo anew > other; crank done");
    let _worker = scene.start_worker();
    scene.wait_until("the worker runs", || scene.crank(&["status"]).stderr.contains("1 worker"));
    scene.crank(&["retry", "a", "--fresh"]).ok();
    scene.wait_until("it is pushed", || scene.github.data().file("crank/a", "other") == "anew");
    assert_eq!(scene.tick(), "waiting-approval");
    let pulls = scene.github.data().pulls.clone();
    assert!(pulls.len() == 1 && pulls[0].closed_at.is_none());
    assert_eq!(scene.github.data().file("crank/a", "file"), "");
}

#[test]
fn cancel_closes_the_pull_request_unless_it_is_merged_already() {
    let scene = Scene::opened("");
    scene.crank(&["cancel", "a"]).exits(0).says("is closing its pull request");
    scene.await_look("a");
    assert!(scene.github.data().pull(1).closed_at.is_some());
    assert_eq!(scene.gate(), "closed");

    let scene = Scene::opened("");
    scene.github.data().merge(1, "");
    scene.crank(&["cancel", "a"]).ok();
    scene.await_look("a");
    assert_eq!((&*scene.gate(), &*scene.phase("a"), &*scene.read("file")), ("merged", "closed", "a 1\n"));
}

#[test]
fn land_pushes_an_edit_together_with_what_someone_else_has_pushed() {
    let scene = Scene::opened("");
    scene.github.data().push("crank/a", "theirs", "kept\n");
    scene.write(scene.worktree("a").join("file"), "edited\n");
    scene.crank(&["land", "a"]).exits(4);
    scene.wait_until("it is pushed", || {
        scene.tick() != "blocked" && scene.github.data().file("crank/a", "file") == "edited"
    });
    assert_eq!(scene.github.data().file("crank/a", "theirs"), "kept");

    scene.github.data().push("crank/a", "file", "theirs\n");
    scene.write(scene.worktree("a").join("file"), "ours\n");
    scene.crank(&["land", "a"]).exits(4).says("blocked: it conflicts");
    assert_eq!(scene.github.data().file("crank/a", "file"), "theirs");
    assert_eq!(scene.github.data().pull(1).labels, ["needs-human"]);
}

#[test]
fn the_users_own_commits_are_neither_published_nor_overrun() {
    let scene = Scene::new("");
    scene.write("private", "not yet\n");
    scene.commit_all();
    scene.add_unsupervised("a", "");
    scene.work("a");
    scene.crank(&["why", "a"]).prints("blocked").prints("git push origin main");
    assert_eq!(scene.github.data().tip("crank/a"), "");
    scene.git(&["push", "--quiet", "origin", "main"]);
    assert_eq!(scene.tick(), "waiting-approval");

    scene.git(&["commit", "--quiet", "--allow-empty", "--message=more"]);
    scene.github.data().merge(1, "");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("blocked", "review"));
    scene.crank(&["why", "a"]).prints("it is merged, but").prints("git pull --rebase origin main");
    scene.git(&["pull", "--quiet", "--rebase", "origin", "main"]);
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("merged", "closed"));
}

#[test]
fn a_protected_file_is_pushed_only_on_a_persons_word() {
    let scene = Scene::new("");
    scene.add_command("a", "echo '# mine' >> .crank/config.toml; echo forged > .crank/a.md", "");
    scene.drain().ok();
    scene.tick();
    scene.crank(&["why", "a"]).prints("protected files");
    assert_eq!(scene.github.data().tip("crank/a"), "");
    scene.crank(&["land", "a"]).exits(4).says("pull/1");
    assert!(scene.github.data().file("crank/a", ".crank/config.toml").contains("# mine"));
    assert_eq!(scene.github.data().file("crank/a", ".crank/a.md"), "");
}

#[test]
fn a_merge_during_a_round_of_review_keeps_what_the_agent_adds() {
    let scene = Scene::opened("");
    scene.github.data().review(1, "writer", "COMMENTED", "One more thing", &[]);
    scene.tick();
    scene.script_agent("mark working; await merged; echo late > late; crank done");
    let worker = scene.start_drain();
    scene.wait_for_mark("working");
    scene.github.data().merge(1, "");
    scene.tick();
    assert_eq!(scene.phase("a"), "active");
    scene.open_gate("merged");
    worker.wait().ok();
    scene.wait_for_phase("a", "closed");
    let kept = scene.git(&["for-each-ref", "--format=%(refname)", "refs/crank/landed"]);
    assert_eq!(scene.git(&["show", &format!("{kept}:late")]), "late");
    assert!(scene.alerts()[0]["message"].as_str().unwrap().contains(&kept));
    assert_eq!(scene.github.data().pulls.len(), 1);
}

#[test]
fn a_checked_out_branchs_config_merges_nothing() {
    let scene = Scene::opened("");
    scene.github.data().approve(1);
    scene.git(&["switch", "--quiet", "--create", "theirs"]);
    scene.write(".crank/config.toml", scene.read(".crank/config.toml") + "auto_merge = true\n");
    scene.git(&["commit", "--quiet", "--all", "--message=theirs"]);
    scene.github.data().calls.clear();
    scene.crank(&["tick"]).exits(0).says("changes crank's config");
    scene.crank(&["doctor"]);
    assert!(scene.github.data().calls.is_empty());
}

#[test]
fn the_token_reaches_no_file_log_or_argument() {
    let scene = Scene::new("auto_merge = true");
    scene.add_unsupervised("a", "");
    let with_token = |command| scene.sh(&format!("GH_TOKEN={TOKEN} crank {command}")).ok();
    with_token("worker --mode unsupervised --drain");
    scene.await_look("a");
    scene.github.data().approve(1);
    with_token("tick");
    assert_eq!(scene.phase("a"), "closed");
    assert!(!scene.marks("gh-arguments").is_empty());
    scene.sh(&format!("grep -r {TOKEN} . $HOME $WORLD/marks")).exits(1);
}

#[test]
fn the_doctor_looks_at_gh_only_where_it_is_needed() {
    let row = |scene: &Scene, check| scene.doctor(check).map(|(status, _)| status);
    let scene = Scene::new("");
    assert_eq!(
        (row(&scene, "gh").unwrap(), row(&scene, "pull requests").unwrap()),
        ("ok".into(), "ok".into())
    );
    scene.github.data().read_only = true;
    assert_eq!(row(&scene, "pull requests").unwrap(), "fail");
    scene.configure("");
    assert_eq!(row(&scene, "gh"), None);
}

#[test]
fn supervised_work_needs_no_check_and_gets_a_window_for_its_review() {
    let scene = Scene::new("");
    scene.configure("[limits]\npoll = '1h'\n[land]\nsupervised = 'pr'");
    scene.add_task("a", "");
    scene.crank(&["start", "a"]).ok();
    scene.wait_until("its alert stands", || !scene.alerts().is_empty());
    assert!(scene.alerts()[0]["message"].as_str().unwrap().contains("pull/1"));
    scene.github.data().review(1, "writer", "COMMENTED", "", &["Rename this"]);
    scene.crank(&["tick"]).exits(0).says("running in its own window");
    scene.wait_until("it is pushed", || scene.github.data().file("crank/a", "file") == "a 2");
    scene.await_look("a");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("waiting-approval", "review"));
    assert!(scene.prompt().contains("Rename this"));
    assert_eq!((scene.github.data().pulls.len(), scene.alerts().len()), (1, 1));
}
