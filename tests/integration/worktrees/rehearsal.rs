//! `crank doctor --try`.

use serde_json::Value;

use crate::support::World;

/// Returns the rehearsal's findings as `check status: detail`, after making sure that it has left nothing.
fn rehearse(world: &World) -> Vec<String> {
    let state = || {
        world.sh("git for-each-ref; git worktree list; git status -s; crank status --json; crank events").ok()
    };
    let before = state();
    let outcome = world.crank(&["doctor", "--try", "--json"]);
    assert_eq!(state(), before);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let line = |it: &Value| ["check", "status", "detail"].map(|key| it[key].as_str().unwrap().to_owned());
    let lines = report
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .map(|[check, status, detail]| format!("{check} {status}: {detail}"));
    lines.filter(|line| line.starts_with("try-")).collect()
}

#[track_caller]
fn assert_finding(findings: &[String], start: &str, words: &str) {
    assert!(
        findings.iter().any(|it| it.starts_with(start) && it.contains(words)),
        "{start} {words}: {findings:#?}"
    );
}

#[test]
fn it_goes_through_every_part_in_order_and_lands_nothing() {
    let world = World::new();
    let keys = ["setup", "services", "check", "teardown"];
    world.configure(
        &keys.map(|key| format!("{key} = '{}'", world.script(key, &format!("mark part {key}")))).join("\n"),
    );
    world.write_script(".git/hooks/commit-msg", r#"grep -q '^chore: ' "$1" && mark part hook"#);
    let findings = rehearse(&world);
    assert_eq!(world.marks("part"), ["setup", "services", "check", "hook", "teardown"]);
    let heads: Vec<&str> = findings.iter().map(|it| it.split(':').next().unwrap()).collect();
    let parts = ["setup", "services", "check", "sandbox", "commit", "teardown"];
    assert_eq!(heads, parts.map(|part| format!("try-{part} ok")));
}

#[test]
fn it_names_what_would_fail_every_task() {
    let rows = [
        ("setup = 'echo no lock file; false'", "try-setup fail", "no lock file"),
        ("setup = 'echo x >> README.md'", "try-setup warn", "changed README.md"),
        ("setup = 'git config user.name bot'", "try-git warn", "user.name"),
        ("services = 'echo port taken; false'", "try-services fail", "port taken"),
        ("check = 'touch report.xml'", "try-check warn", "report.xml"),
        ("check = 'mkdir out; touch out/x'\nkeep = ['target']", "try-keep warn", "matches nothing"),
        (
            "setup = 'touch made'\nkeep = ['target']\nsetup_inputs = ['lock']",
            "try-keep warn",
            "`setup` creates made",
        ),
        ("teardown = 'false'", "try-teardown fail", "`false`"),
    ];
    for (config, start, words) in rows {
        let world = World::new();
        world.configure(config);
        assert_finding(&rehearse(&world), start, words);
    }
    let world = World::new();
    world.write_script(".git/hooks/pre-commit", "echo 'lint: not found'; exit 127");
    assert_finding(&rehearse(&world), "try-commit fail", "lint: not found");
    world.crank(&["doctor", "--try"]).exits(1);
}

#[test]
fn a_check_that_fails_only_in_the_agents_sandbox_is_a_warning() {
    let world = World::new();
    world.configure(
        "agent = 'codex'\ncheck = '[ -z \"$SANDBOXED\" ] || { echo Read-only file system; false; }'",
    );
    world.script(
        "bin/codex",
        r#"[ "$1" = sandbox ] || exit 0; until [ "$1" = -- ]; do shift; done; shift; SANDBOXED=1 "$@""#,
    );
    let findings = rehearse(&world);
    assert_finding(&findings, "try-check ok", "passes");
    assert_finding(&findings, "try-sandbox warn", "Read-only file system");
}
