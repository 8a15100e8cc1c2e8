//! GitHub is slow, down or says no.

use std::time::Duration;

use crank::{land::pr_record, project::Project};
use serde_json::{Value, json};

use super::Scene;
use crate::support::github::{Fault, Response};

#[test]
fn a_lost_reply_opens_no_second_pull_request_and_merges_once() {
    let scene = Scene::new("auto_merge = true");
    scene.add_unsupervised("a", "");
    scene.github.fail("POST /pulls", Fault::LostReply);
    scene.work("a");
    scene.crank(&["why", "a"]).prints("has not been opened yet").prints("GitHub did not answer");
    // An empty reply is not an empty list.
    scene.github.fail("GET /pulls", Fault::Reply(Response::raw(200, "")));
    scene.tick();
    scene.tick();
    assert_eq!(scene.github.data().pulls.len(), 1);
    scene.crank(&["status", "a"]).prints("pull/1");

    scene.github.data().approve(1);
    scene.github.fail("PUT /pulls/1/merge", Fault::LostReply);
    assert_eq!((&*scene.tick(), &*scene.tick()), ("waiting-approval", "merged"));
    assert_eq!(scene.github.count("PUT"), 1);
}

#[test]
fn a_pull_request_that_is_updated_and_merged_after_a_lost_reply_is_still_found() {
    let scene = Scene::new("");
    scene.add_unsupervised("a", "");
    scene.github.fail("POST /pulls", Fault::LostReply);
    scene.work("a");
    scene.github.data().push("crank/a", "theirs", "kept\n");
    scene.github.data().merge(1, "");
    assert_eq!((&*scene.tick(), &*scene.phase("a")), ("merged", "closed"));
    assert_eq!((scene.github.count("POST /pulls"), scene.alerts().len()), (1, 0));
    assert_eq!(scene.github.data().tip("crank/a"), "");
}

#[test]
fn bad_replies_change_nothing_and_a_lasting_outage_is_told() {
    let scene = Scene::opened("auto_merge = true");
    scene.github.data().approve(1);
    let replies = [
        (Response::raw(502, "<html>Bad gateway</html>"), "waiting-approval"),
        (Response::raw(200, ""), "waiting-approval"),
        (Response::ok(json!({ "data": { "repository": null } })), "blocked"),
        (Response::refusal(401, "Bad credentials"), "blocked"),
    ];
    for (reply, gate) in replies {
        scene.github.fail("POST /graphql", Fault::Reply(reply));
        assert_eq!(scene.tick(), gate);
    }
    assert!(scene.alerts()[0]["message"].as_str().unwrap().contains("gh auth login"));
    assert_eq!(scene.tick(), "merged");
}

#[test]
fn a_rate_limit_stops_all_calls_until_it_ends() {
    // The body is that of yanyongyu/githubkit#271.
    let message = "API rate limit already exceeded for user ID 1.";
    let limited =
        json!({ "errors": [{ "type": "RATE_LIMIT", "code": "graphql_rate_limit", "message": message }] });
    let far = "99999999999";
    let spent = Response::ok(limited).with("X-RateLimit-Remaining", "0").with("X-RateLimit-Reset", far);
    let scene = Scene::opened("auto_merge = true");
    scene.github.fail("POST /graphql", Fault::Reply(spent));
    scene.github.data().approve(1);
    scene.github.data().calls.clear();
    scene.tick();
    scene.crank(&["tick"]).exits(0).says("rate limit");
    assert_eq!(scene.github.data().calls.len(), 1);

    let scene = Scene::opened("auto_merge = true");
    scene.github.data().approve(1);
    scene.github.fail("PUT", Fault::Reply(Response::refusal(429, "slow down").with("Retry-After", "1")));
    scene.crank(&["tick"]).exits(0).says("rate limit");
    scene.wait_until("it is merged", || scene.tick() == "merged");
}

#[test]
fn many_open_pull_requests_are_each_polled_less_often() {
    let scene = Scene::opened("");
    scene.write(".crank/config.toml", scene.read(".crank/config.toml").replace("1h", "45s"));
    let project = Project::find(&scene.repo).unwrap();
    let records = scene.home().join(".crank/repos").join(project.key()).join("pull-requests/open");
    let mut record: Value = serde_json::from_str(&scene.read(records.join("a.json"))).unwrap();
    for id in (1..100).map(|at| format!("other-{at}")) {
        pr_record::schedule(&project, &id).begin(Duration::from_hours(1)).unwrap();
        record["task_id"] = json!(id);
        scene.write(records.join(id + ".json"), record.to_string());
    }
    let schedule = pr_record::schedule(&project, "a");
    schedule.poll_now().unwrap();
    scene.crank(&["tick", "--due"]).ok();
    let interval = schedule.due().since(schedule.status().seen.unwrap());
    assert!(interval >= Duration::from_mins(3), "{interval:?}");
}

#[test]
fn a_gh_that_is_logged_out_blocks_until_it_is_logged_in() {
    let scene = Scene::new("");
    scene.open_gate("logged-out");
    scene.add_unsupervised("a", "");
    scene.work("a");
    assert_eq!((&*scene.gate(), scene.github.count("")), ("blocked", 0));
    assert!(scene.alerts()[0]["message"].as_str().unwrap().contains("not logged in"));
    scene.crank(&["doctor"]).prints("gh auth login");
    std::fs::remove_file(scene.root.join("marks/logged-out")).unwrap();
    assert_eq!((&*scene.tick(), scene.github.data().pulls.len()), ("waiting-approval", 1));
}

#[test]
fn a_refusal_to_open_it_blocks_with_githubs_reason() {
    let scene = Scene::new("");
    let errors = json!([
        { "resource": "PullRequest", "code": "custom", "message": "No commits between main and crank/a" },
        { "resource": "PullRequest", "code": "invalid", "field": "base" },
    ]);
    let body = json!({ "message": "Validation Failed", "errors": errors }).to_string();
    scene.github.fail("POST /pulls", Fault::Reply(Response::raw(422, &body)));
    scene.add_unsupervised("a", "");
    scene.work("a");
    assert_eq!((&*scene.gate(), scene.alerts().len()), ("blocked", 1));
    scene.crank(&["why", "a"]).prints("No commits between").prints("base");
    assert_eq!((&*scene.tick(), scene.github.data().pulls.len()), ("waiting-approval", 1));
}

#[test]
fn a_refused_push_blocks_until_it_is_accepted() {
    let scene = Scene::new("");
    let hook =
        scene.write_script(scene.root.join("widgets.git/hooks/pre-receive"), "echo 'not today'; exit 1");
    scene.add_unsupervised("a", "");
    scene.work("a");
    scene.crank(&["why", "a"]).prints("blocked").prints("not today");
    std::fs::remove_file(hook).unwrap();
    assert_eq!(scene.tick(), "waiting-approval");
}

#[test]
fn trouble_is_told_also_where_no_run_waits() {
    let scene = Scene::opened("");
    scene.git(&["commit", "--quiet", "--allow-empty", "--message=more"]);
    scene.github.data().merge(1, "");
    scene.crank(&["cancel", "a"]).ok();
    scene.await_look("a");
    let alerts = scene.alerts();
    assert!(alerts.len() == 1 && alerts[0]["message"].as_str().unwrap().contains("git pull --rebase"));
    scene.tick();
    assert_eq!(scene.alerts()[0]["created_at"], alerts[0]["created_at"]);
    scene.git(&["pull", "--quiet", "--rebase", "origin", "main"]);
    assert_eq!((&*scene.tick(), &*scene.phase("a"), scene.alerts().len()), ("merged", "closed", 0));
}

#[test]
fn a_stalled_call_holds_up_nothing_else() {
    let scene = Scene::new("");
    // A push, since a call through gh would time out by itself on a slow machine.
    let hook = "if grep -q crank/a; then mark stalled yes; await released; fi";
    scene.write_script(scene.root.join("widgets.git/hooks/pre-receive"), hook);
    scene.add_unsupervised("a", "");
    scene.drain().ok();
    scene.wait_for_mark("stalled");
    scene.add_task("held", "");
    scene.sh("crank-claim held --pid $$").ok();
    scene.crank(&["tick", "--due"]).exits(0).says("held: recovered");
    scene.add_unsupervised("b", "");
    scene.work("b");
    assert_eq!(scene.github.data().pull(1).branch, "crank/b");
    scene.crank(&["cancel", "a"]).ok();
    scene.open_gate("released");
    scene.await_look("a");
    assert_eq!(scene.gate(), "closed");
}

#[test]
fn a_worker_polls_by_itself() {
    let scene = Scene::new("auto_merge = true");
    scene.write(".crank/config.toml", scene.read(".crank/config.toml").replace("1h", "200ms"));
    scene.add_unsupervised("a", "");
    let _worker = scene.start_worker();
    scene.wait_until("it is opened", || scene.github.data().pulls.len() == 1);
    scene.github.data().approve(1);
    scene.wait_for_phase("a", "closed");
}

#[cfg(feature = "crash-points")]
#[test]
fn a_tick_may_die_after_any_call() {
    let scene = Scene::new("auto_merge = true");
    scene.add_unsupervised("a", "");
    scene.github.fail("GET /pulls", Fault::Reply(Response::raw(500, "")));
    scene.work("a");
    let die_at = |point| assert_ne!(scene.sh(&format!("CRANK_CRASH_AT={point} crank tick")).code, Some(0));
    die_at("pr-push");
    die_at("pr-open");
    scene.github.data().approve(1);
    die_at("pr-merge");
    die_at("close");
    scene.wait_until("it is over", || scene.tick() == "merged");
    assert_eq!((scene.github.count("POST /pulls"), scene.github.count("PUT")), (1, 1));
    assert_eq!(scene.phase("a"), "closed");
}

#[test]
fn a_secret_in_an_earlier_commit_is_not_pushed() {
    let scene = Scene::new("");
    scene.script_agent(
        r#"[ $CRANK_ATTEMPT != 1 ] || { echo PASSWORD=hunter2 > .env; git add .; git commit -qm a; git rm -q .env; }
        touch file; crank done"#,
    );
    scene.add_unsupervised("a", "");
    scene.drain().ok();
    scene.crank(&["why", "a"]).prints(".env: in the commit").prints("which a push would publish");
    assert!(scene.github.data().pulls.is_empty());
}
