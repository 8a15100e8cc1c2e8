//! The git config and hooks, which a worktree shares with the user's checkout.

use crate::support::landing::world_with_agent;

#[test]
fn the_alert_names_each_change_and_its_commands_put_it_back() {
    let agent = r#"touch a; git config user.email bot@example.invalid; git config core.filemode false
        hooks=$(git rev-parse --git-path objects)/../hooks
        echo 'exit 0' >> "$hooks/pre-commit"; cp -p "$hooks/pre-commit" "$hooks/pre-push""#;
    let world = world_with_agent("check = 'true'", agent);
    world.write_script(".git/hooks/pre-commit", "true");
    let settings = || world.sh("git config --local --list | sort; ls -F .git/hooks; cat .git/hooks/*").ok();
    let before = settings();
    world.drain().ok();
    let alerts = world.alerts();
    assert_eq!(alerts.len(), 1);
    let changes: Vec<&str> = alerts[0]["message"].as_str().unwrap().lines().skip(1).collect();
    assert_eq!(changes.len(), 4, "{changes:?}");
    for change in changes {
        world.sh(change.rsplit('`').nth(1).unwrap()).ok();
    }
    assert_eq!(settings(), before);
}

#[test]
fn a_setup_that_points_the_hooks_into_its_worktree_is_taken_back_at_once() {
    for users_own in [None, Some("my-hooks")] {
        let setup = r#"setup = 'git config core.hooksPath "$PWD/node_modules/hooks"'"#;
        let agent = r#"mark seen "[$(git config --local core.hooksPath)]"; touch a"#;
        let world = world_with_agent(&format!("{setup}\ncheck = 'true'"), agent);
        if let Some(path) = users_own {
            world.git(&["config", "core.hooksPath", path]);
        }
        world.drain().ok();
        assert_eq!(world.marks("seen"), [format!("[{}]", users_own.unwrap_or_default())]);
        assert_eq!((world.landed(), world.alerts().len()), (vec!["a".to_owned()], 0));
    }
}

#[test]
fn what_the_user_changes_while_a_run_waits_raises_no_alert() {
    let world = world_with_agent("check = 'true'\n[land]\nunsupervised = 'review'", "touch a");
    world.drain().ok();
    world.git(&["config", "user.name", "Someone"]);
    world.crank(&["land", "a"]).ok();
    assert!(world.alerts().is_empty());
}
