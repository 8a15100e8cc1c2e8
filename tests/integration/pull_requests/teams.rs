//! With `sync`, a claim lasts until its pull request is merged.

use super::Scene;

#[test]
fn the_claim_lasts_until_the_merge() {
    let scene = Scene::new("auto_merge = true");
    scene.write(".crank/config.local.toml", "sync = true\n");
    scene.add_unsupervised("a", "");
    scene.git(&["add", ".crank/a.md"]);
    scene.git(&["commit", "--quiet", "--message=Add a task"]);
    scene.git(&["push", "--quiet", "origin", "main"]);
    scene.git(&["commit", "--quiet", "--allow-empty", "--message=Not pushed"]);
    let claims = || scene.git(&["ls-remote", "origin", "refs/crank/*"]).lines().count();
    scene.work("a");
    assert_eq!((&*scene.tick(), claims()), ("waiting-approval", 1));

    scene.github.data().approve(1);
    assert_eq!((&*scene.tick(), &*scene.phase("a"), claims()), ("merged", "closed", 0));
    assert_eq!(scene.git(&["status", "--porcelain", "--untracked-files=no"]), "");
    assert!(!scene.git(&["log", "--format=%s", "origin/main"]).contains("Not pushed"));
}
