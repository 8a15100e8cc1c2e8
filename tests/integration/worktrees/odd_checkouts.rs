//! Checkouts that a plain `git worktree add` does not serve.

use crate::support::landing::world_with_agent;

#[test]
fn files_under_git_crypt_are_readable_in_the_worktree_and_land_encrypted() {
    let world = world_with_agent("check = 'grep -q plain prod.conf'", "echo more >> prod.conf");
    world.run("git-crypt", &["init"]).ok();
    world.write(".gitattributes", "*.conf filter=git-crypt diff=git-crypt\n");
    world.write("prod.conf", "plain\n");
    world.commit_all();
    world.drain().ok();
    assert_eq!(world.read("prod.conf"), "plain\nmore\n");
    assert!(world.git(&["cat-file", "blob", "main:prod.conf"]).starts_with("\0GITCRYPT"));
    assert!(world.repo.join(".git/git-crypt/keys/default").exists());
}

#[test]
fn work_outside_a_sparse_checkout_is_checked_and_lands() {
    let world = world_with_agent(
        "check = 'test -e api/new'",
        "mkdir -p api; touch api/new; user 'git commit -qm moved web'",
    );
    world.write("web/page", "");
    world.write("api/old", "");
    world.commit_all();
    world.git(&["sparse-checkout", "set", "web", ".crank"]);
    world.write("web/page", "changed");
    world.drain().ok();
    assert_eq!(world.git(&["ls-tree", "--name-only", "main:api"]), "new\nold");
}

#[test]
fn a_worktree_that_could_not_be_made_is_not_called_kept() {
    let world = world_with_agent("check = 'true'", "touch a");
    world.write_script(".git/hooks/post-checkout", "echo 'no disk mounted' >&2; exit 1");
    world.drain().exits(1);
    world.crank(&["why", "a"]).prints("no disk mounted");
    assert!(world.status("a")["worktree"].is_null());
    assert_eq!(world.git(&["branch", "--format=%(refname:short)"]), "main");
}
