//! The variables of a run's commands, which must lead to its worktree and not to the user's checkout.

use crate::support::{World, landing::world_with_agent};

#[test]
fn variables_and_path_lead_to_the_worktree() {
    let world = world_with_agent("check = 'verify'", "echo broken > lib/state");
    world.write("lib/state", "sound\n");
    world.write_script("tools/verify", r#"mark seen "$0 $LIBS $KEY"; grep -q sound "${LIBS#*:}/state""#);
    world.commit_all();
    world.write("key.pem", "untracked");
    world.sh(r#"PATH=$PWD/tools:$PATH LIBS=/usr/lib:$PWD/lib KEY=$PWD/key.pem crank worker --mode unsupervised --drain"#).exits(1);
    assert!(world.landed().is_empty());
    let (worktree, repo) = (world.worktree("a"), world.repo.display());
    assert_eq!(
        world.marks("seen")[0],
        format!("{0}/tools/verify /usr/lib:{0}/lib {repo}/key.pem", worktree.display())
    );
}

#[test]
fn a_directory_that_only_the_main_checkout_has_is_named_with_the_cure() {
    let world = world_with_agent("check = 'ls \"$VENDOR\"'", "touch a");
    world.write("vendor/dependency", "");
    world.sh("VENDOR=$PWD/vendor crank worker --mode unsupervised --drain").exits(1);
    world.crank(&["why", "a"]).prints("VENDOR points to").prints("create it in `setup` or list it in `copy`");
}

#[test]
fn setup_and_the_check_cannot_reach_the_users_tmux_and_the_agent_can() {
    let world = world_with_agent("", "touch a; mark agent \"${TMUX:+set}\"");
    let script = world.script("script", r#"mark script "${TMUX-none} ${TMUX_PANE-none}""#);
    world.configure(&format!("setup = '{script}'\ncheck = '{script}'"));
    world.crank(&["tmux", "--mode", "unsupervised", "--detach", "--drain"]).ok();
    world.wait_for_phase("a", "closed");
    assert_eq!(world.marks("script"), ["none none", "none none"]);
    assert_eq!(world.marks("agent"), ["set"]);
}

#[test]
fn copied_build_output_is_older_than_the_sources() {
    let world = world_with_agent("check = 'test source -nt out/built'\ncopy = ['out']", "touch a");
    world.write(".gitignore", "out\n");
    world.write("source", "");
    world.commit_all();
    world.write("out/built", "");
    world.sh("touch -t 209901010000 out/built").ok();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn a_link_to_node_modules_that_lead_to_the_main_checkouts_packages_lands_nothing() {
    let setup = "setup = 'ln -s \"$WORLD/repo/node_modules\" .'";
    let world = world_with_agent(&format!("check = 'true'\n{setup}"), "touch a");
    world.write(".gitignore", "node_modules/\n");
    world.write("packages/core/index.js", "");
    world.commit_all();
    world.sh("mkdir -p node_modules/@shop; ln -s ../../packages/core node_modules/@shop/core").ok();
    world.drain().exits(1);
    world
        .crank(&["why", "a"])
        .prints("node_modules is a link to")
        .prints("install it in the worktree with `setup`");

    world.sh("rm node_modules/@shop/core").ok();
    world.crank(&["retry", "a", "--fresh"]).ok();
    world.drain().ok();
    assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), ".crank/a.md\na");
    assert!(world.repo.join("node_modules/@shop").exists());
}

#[test]
fn the_agent_gets_the_first_errors_the_end_and_the_path_of_the_rest() {
    let world = world_with_agent("check = 'sh verify'", "touch a; cp \"$1\" \"$WORLD/prompt\"");
    world.write("verify", "seq -f 'early %g' 300; echo 'FAILED test_total'; seq -f 'late %g' 400; exit 1\n");
    world.commit_all();
    world.drain().exits(1);
    let prompt = world.read(world.root.join("prompt"));
    assert!(
        prompt.contains("FAILED test_total") && prompt.contains("late 400") && !prompt.contains("late 200")
    );
    let (_, path) = prompt.split_once("[the full output is in ").unwrap();
    assert!(world.read(path.split(']').next().unwrap()).contains("late 200"));
}

/// Runs `drain`, and returns the slot, port and Compose project of each attempt so far.
fn variables_after(world: &World, drain: &str) -> Vec<Vec<String>> {
    world.sh(drain).ok();
    world.marks("seen").iter().map(|line| line.split(' ').map(str::to_owned).collect()).collect()
}

#[test]
fn unfinished_runs_share_no_slot_and_no_port_or_compose_project_even_across_repositories() {
    let world = World::new();
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "");
    world.commit_all();
    world.script_agent(
        r#"mark seen "$CRANK_SLOT $CRANK_PORT $COMPOSE_PROJECT_NAME"; crank report blocked wait"#,
    );
    let drain = "crank worker --mode unsupervised --drain";
    let seen = variables_after(&world, &format!("git clone -q . ../other; {drain}; cd ../other; {drain}"));
    let column = |at: usize| seen.iter().map(|row| row[at].clone()).collect::<Vec<_>>();
    assert_eq!(column(0), ["1", "2", "1", "2"]);
    let mut ports: Vec<u16> = column(1).iter().map(|port| port.parse().unwrap()).collect();
    ports.sort_unstable();
    assert!(ports.windows(2).all(|pair| pair[1] >= pair[0] + 10), "{ports:?}");
    assert_eq!(std::collections::BTreeSet::from_iter(column(2)).len(), 4);

    world.crank(&["answer", "b", "go on"]).ok();
    world.crank(&["cancel", "a"]).ok();
    let seen_again = variables_after(&world, drain);
    assert_eq!(seen_again[4], seen[1], "a run keeps its own");
    world.add_unsupervised("c", "");
    let last = variables_after(&world, &format!("COMPOSE_PROJECT_NAME=mine {drain}")).remove(5);
    assert_eq!([&last[0], &last[2]], ["1", "mine"]);
}
