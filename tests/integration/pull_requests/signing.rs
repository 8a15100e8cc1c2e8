//! With `commit.gpgsign`, every commit that crank pushes is signed.

use super::Scene;

/// Has task `a` fail after a commit of its own, on a base that ends in the file `old`.
fn scene_with_failed_run() -> Scene {
    let scene = Scene::new("");
    let signer = "cat > /dev/null; [ ! -e $WORLD/marks/locked ] || exit 1
        printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
        printf '%s\\n' '-----BEGIN PGP SIGNATURE-----' test '-----END PGP SIGNATURE-----'";
    scene.git(&["config", "gpg.program", &scene.script("signer", signer)]);
    scene.git(&["config", "commit.gpgsign", "true"]);
    push_to_base(&scene, "old");
    scene.script_agent("echo first > file; git add file; git commit -qm first; crank report failed 'stuck'");
    scene.add_unsupervised("a", "");
    scene.drain().exits(1);
    scene.script_agent("rm -f $WORLD/marks/locked; echo second > file; crank done");
    scene
}

fn push_to_base(scene: &Scene, file: &str) {
    scene.sh(&format!("touch {file}; git add {file}; git commit -qm {file}; git push -qf origin main")).ok();
}

/// Retries the task, and returns the subjects of the pushed commits, all of which must be signed.
fn retry_and_list_pushed(scene: &Scene) -> Vec<String> {
    scene.crank(&["retry", "a"]).ok();
    scene.work("a");
    let git = scene.github.data().git();
    let commits = git.run(&["rev-list", "main..crank/a"]).unwrap();
    let subject = |id| {
        let commit = git.run(&["cat-file", "commit", id]).unwrap();
        assert!(commit.contains("\ngpgsig "), "{commit}");
        git.run(&["log", "-1", "--format=%s", id]).unwrap()
    };
    commits.lines().map(subject).collect()
}

#[test]
fn the_merge_of_the_base_before_a_retry_is_signed() {
    let scene = scene_with_failed_run();
    push_to_base(&scene, "new");
    assert!(retry_and_list_pushed(&scene).contains(&"Merge main".to_owned()));
}

#[test]
fn the_commit_that_stands_for_a_rewritten_base_is_signed() {
    let scene = scene_with_failed_run();
    scene.git(&["reset", "--quiet", "--keep", "HEAD^"]);
    push_to_base(&scene, "new");
    assert!(retry_and_list_pushed(&scene).contains(&"main as it is now".to_owned()));
}

#[test]
fn a_retry_continues_without_the_merge_if_that_cannot_be_signed() {
    let scene = scene_with_failed_run();
    push_to_base(&scene, "new");
    scene.open_gate("locked");
    assert_eq!(retry_and_list_pushed(&scene), ["Task a", "first"]);
}
