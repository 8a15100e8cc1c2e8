//! The check on a runner sees what would land, and all else that an agent has left there comes home too.

use super::Scene;

impl Scene {
    fn rescued(&self, what: &str, path: &str) -> String {
        let saved =
            self.git(&["for-each-ref", "--format=%(refname)", &format!("refs/crank/rescue/*/{what}-*")]);
        self.git(&["show", &format!("{saved}:{path}")])
    }
}

#[test]
fn edits_that_git_would_not_see_land_or_are_saved() {
    let scene = Scene::new(
        "setup = 'test -e deps.lock || echo v1 > deps.lock; touch stub'\n\
         check = 'git describe && test -s \"$CRANK_TASK_FILE\" && echo ran >> stub'",
        "",
    );
    scene.write(".gitignore", "data/\n");
    scene.write("kept", "");
    scene.commit_all();
    scene.git(&["tag", "-m", "First", "v1"]);
    scene.add_unsupervised("a", "");
    scene.script_agent(
        "echo stashed > README.md; git stash -q
        echo lost > first; git add first; git commit -qm first
        ! git checkout -q main && git checkout -qb other main
        git update-index --skip-worktree README.md kept; echo hidden > README.md; rm kept
        echo v2 > deps.lock; mkdir data; echo results > data/out.csv; crank done",
    );
    scene.start_remote_drain().wait().ok();
    assert_eq!(scene.git(&["show", "--format=", "--name-status", "main"]), "M\tREADME.md\nA\tdeps.lock");
    for (what, path, text) in [
        ("stash", "README.md", "stashed"),
        ("abandoned", "first", "lost"),
        ("unseen", "data/out.csv", "results"),
    ] {
        assert_eq!(scene.rescued(what, path), text);
    }
}

#[test]
fn work_in_an_unfinished_rebase_or_an_inner_repository_is_not_done() {
    let scene = Scene::new("check = 'true'", "");
    scene.add_command("inner", "git init -q empty; git init -q lib; echo code > lib/code; touch app", "");
    scene.add_unsupervised("rebase", "");
    scene.script_agent(
        r#"[ -e "$WORLD/marks/rebased" ] && exec crank done
        for name in one two; do touch $name; git add $name; git commit -qm $name; done; mark rebased
        GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -i main; echo amended > one; crank done"#,
    );
    scene.start_remote_drain().wait();
    scene.crank(&["why", "inner"]).prints("empty, lib has its own .git");
    scene.crank(&["why", "rebase"]).prints("the middle of a rebase");
    assert_eq!(
        (scene.rescued("unseen", "lib/code"), scene.rescued("unfinished", "one")),
        ("code".into(), "amended".into())
    );
    scene.crank(&["answer", "rebase", "Leave it."]).ok();
    scene.wait_for_phase("rebase", "closed");
    assert_eq!(scene.git(&["show", "--format=", "--name-only", "main"]), "one\ntwo");
}

#[test]
fn a_worktree_that_git_cannot_read_is_left_as_it_is_and_the_retry_gets_another() {
    let scene = Scene::new("check = 'true'", "");
    scene.add_command(
        "a",
        r#"touch work; mkdir "$WORLD/once" || exit 0; echo broken > "$(git rev-parse --git-path index)""#,
        "",
    );
    scene.start_remote_drain().wait().exits(1).says("on the runner");
    scene.crank(&["retry", "a"]).ok();
    scene.start_remote_drain().wait().ok();
    scene.wait_for_phase("a", "closed");
    scene.crank(&["logs", "a"]).prints("earlier work remains in");
    assert!(scene.far_dir().join("one/runner/repo/1/work").exists());
}
