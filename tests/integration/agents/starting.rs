//! Which agent starts, with what permissions, and what it is told.

use super::with_claude;
use crate::support::World;

#[test]
fn the_default_is_the_first_installed_and_a_task_can_choose_another() {
    let world = World::new();
    world.write(world.home().join(".crank/config.toml"), "[agents.gemini]\ncommand = ['wrapper', '--mine']");
    for program in ["opencode", "wrapper"] {
        world.script(
            &format!("bin/{program}"),
            &format!("mark {program} \"$*\"; touch $CRANK_TASK_ID; crank done"),
        );
    }
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "coding_agent: gemini\nmodel: big");
    world.drain().ok();
    assert_eq!([&world.status("a")["agent"], &world.status("b")["agent"]], ["opencode", "gemini"]);
    let first_line = world.marks("wrapper").remove(0);
    assert!(
        first_line.starts_with("--mine ") && first_line.ends_with("-m big -i # Task b: Task b"),
        "{first_line}"
    );
    // Gemini's hooks stood in the worktree.
    assert!(!world.git(&["ls-tree", "-r", "--name-only", "main"]).contains(".gemini"));
}

#[test]
fn a_repositorys_own_gemini_settings_stay_as_they_are() {
    let world = World::new();
    world.write(".gemini/settings.json", "{}");
    world.commit_all();
    world.script("bin/gemini", "cp .gemini/settings.json seen; crank done");
    world.add_unsupervised("a", "coding_agent: gemini");
    world.drain().exits(0).says("runs without crank's hooks");
    assert_eq!([world.read("seen"), world.read(".gemini/settings.json")], ["{}", "{}"]);
}

#[test]
fn permissions_go_by_mode_and_bypass_only_where_it_is_written() {
    let rows = [
        ("", "", "dontAsk"),
        ("", "permissions = 'ask'", "manual"),
        ("", "[permissions]\nsupervised = 'bypass'", "dontAsk"),
        ("permissions = 'bypass'", "[permissions]\nsupervised = 'ask'", "bypassPermissions"),
        ("[permissions]\nunsupervised = 'bypass'", "permissions = 'auto'", "dontAsk"),
    ];
    for (user, repository, mode) in rows {
        let world = with_claude(repository, "mark settings \"$settings\"; begin; finish");
        world.write(world.home().join(".crank/config.toml"), user);
        world.drain().ok();
        assert!(world.arguments(1).contains(&format!("--permission-mode\n{mode}\n")), "{user} {repository}");
        assert!(world.marks("settings")[0].starts_with(world.home().join(".crank/repos").to_str().unwrap()));
        assert!(!world.home().join(".claude").exists());
    }
    let world = with_claude("permissions = 'yolo'", "");
    world.drain().exits(1).says("line 4").says("allowed: ask, auto, bypass");
}

#[test]
fn a_task_of_any_size_and_content_arrives_byte_for_byte() {
    let awkward = "---\n\"quotes\" 'and' `ticks` $(touch x) 検索 {model};\n";
    let script = r#"begin; file=$(printf %s "$last" | sed -n 's/^Your instructions are in the file \(.*\)\. Read.*/\1/p')
        if [ -n "$file" ]; then cp "$file" got; else printf %s "$last" > got; fi; finish"#;
    for body in [awkward.to_owned(), awkward.repeat(4000)] {
        let world = with_claude("", script);
        world.write(".crank/a.md", format!("---\nsupervision: unsupervised\n---\n{body}"));
        world.drain().ok();
        assert!(world.read("got").contains(&body));
        assert!(!world.repo.join("x").exists());
    }
}

#[test]
fn the_prompt_differs_by_mode_and_takes_the_projects_additions() {
    let world = with_claude("", "begin; finish");
    for name in ["all", "supervised", "unsupervised"] {
        world.write(format!(".crank/prompts/{name}.md"), format!("Rule for {name}."));
    }
    world.drain().ok();
    let told = world.arguments(1);
    assert!(told.contains("Rule for all.\n\nRule for unsupervised.") && told.contains("Nobody is watching"));
    assert!(!told.contains("Rule for supervised") && !told.contains("ask-for-help"));
    world.add_task("b", "");
    world.crank(&["start", "b"]).ok();
    world.wait_for_phase("b", "review");
    let told = world.arguments(1);
    assert!(
        told.contains("Rule for supervised.") && told.contains("ask-for-help") && told.contains("\nmanual\n")
    );
}

#[test]
fn a_hook_never_fails_or_speaks_and_a_stale_one_is_dropped() {
    let script = r#"[ $n = 2 ] || { mark token "$CRANK_RUN"; exit 1; }
        CRANK_RUN=$(cat "$WORLD/marks/token") fire StopFailure '"error":"rate_limit"'; begin; finish"#;
    let world = with_claude("", script);
    for command in
        ["crank hook", "crank hook --help", "echo '{' | crank hook claude", "echo {} | crank hook x y"]
    {
        let outcome = world.sh(command).exits(0);
        assert_eq!(outcome.stdout + &outcome.stderr, "");
    }
    world.drain().ok();
    assert_eq!((world.landed().len(), world.count_events("a", "usage_limit")), (1, 0));
}

#[test]
fn init_offers_a_section_for_agents_md_and_adds_it_once() {
    let world = World::new();
    world.write("AGENTS.md", "# Ours\r\nBe kind.");
    world.crank(&["init"]).exits(0).says("--agents-md");
    assert_eq!(world.read("AGENTS.md"), "# Ours\r\nBe kind.");
    std::fs::remove_dir_all(world.repo.join(".crank")).unwrap();
    let terminal = world.terminal("crank init; read -r _");
    terminal.wait_for("AGENTS.md");
    terminal.press(&["Enter"]);
    terminal.wait_for("next:");
    let once = world.read("AGENTS.md");
    assert!(once.starts_with("# Ours\r\nBe kind.\r\n\r\n## Tasks (crank)\r\n"), "{once}");
    world.crank(&["init", "--agents-md"]).ok();
    assert_eq!(world.read("AGENTS.md"), once);
}

#[test]
fn copilot_and_pi_run_only_when_named_and_never_with_permissions_that_they_lack() {
    for (name, flag) in [("copilot", "--allow-all"), ("pi", "--extension")] {
        let world = World::new();
        world.script(&format!("bin/{name}"), r#"printf '%s\n' "$@" > args; crank done"#);
        world.crank(&["doctor"]).prints("fake (the default)");
        world.add_unsupervised("a", &format!("coding_agent: {name}"));
        world.crank(&["why", "a"]).prints(&format!("{name} cannot run with `auto` permissions"));
        world.configure("check = 'true'\npermissions = 'bypass'");
        world.drain().ok();
        assert!(world.read("args").lines().any(|arg| arg == flag));
    }
}

#[test]
fn a_users_own_description_of_a_newer_built_in_agent_keeps_working() {
    for name in ["aider", "copilot", "pi"] {
        let world = World::new();
        world.script("bin/wrapper", r#"echo "$*" > args; crank done"#);
        world.configure(&format!(
            "agent = '{name}'\ncheck = 'true'\n[agents.{name}]\ncommand = ['wrapper', '-p']"
        ));
        world.add_unsupervised("a", "");
        world.drain().ok();
        assert_eq!(world.read("args"), "-p\n");
    }
}
