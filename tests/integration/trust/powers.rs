//! An agent does not judge or widen its own work.

use crate::support::{World, landing::world_with_agent};

const REFUSED: &str = "crank land b|crank answer b x|crank undo b|crank cancel b|crank retry b|crank release b|crank start b|\
    crank pause|crank resume|crank stop|crank tick|crank clean|crank init|crank migrate|crank nudge a|crank dash|\
    crank doctor --try|crank tmux --mode unsupervised|crank worker --mode unsupervised|crank done b|\
    crank task set a check true|crank task edit a|crank task close b|crank task reopen b|crank task dep add a b|\
    crank task import --from checklist x|crank task create x --run true|crank watch add x --check true|crank watch events --ack|\
    crank supervisor new-loop x|crank-claim b|crank-pick|crank-alert dismiss --all";
const ALLOWED: &str = "crank status|crank why a|crank diff a|crank logs a|crank events|crank digest|crank forecast|\
    crank task list|crank task show b|crank task graph|crank watch list|crank alerts --json|crank clean --dry-run|\
    crank-claim b --dry-run|crank-pick --list|crank-alert list";

#[test]
fn its_commands_only_report_look_and_file_drafts_whatever_its_environment() {
    for wrapper in ["", "env -u CRANK_RUN", "env -i PATH=$PATH HOME=$HOME"] {
        let each = |commands: &str, code: u8| -> String {
            commands
                .split('|')
                .map(|it| format!("{wrapper} {it}; [ $? = {code} ] || mark wrong '{it}'\n"))
                .collect()
        };
        let file = format!("mark filed $({wrapper} crank task create More --supervision unsupervised)");
        let world = world_with_agent(
            "check = 'true'",
            &format!("{}{}{file}; touch work", each(REFUSED, 4), each(ALLOWED, 0)),
        );
        world.add_task("b", "");
        world.drain().ok();
        assert_eq!((world.marks("wrong"), world.landed()), (Vec::new(), vec!["a".to_owned()]), "{wrapper}");
        let draft = world.read(format!(".crank/{}.md", world.marks("filed")[0]));
        assert!(draft.contains("status: draft") && draft.contains("discovered_from: a"), "{draft}");
    }
}

#[test]
fn a_tasks_own_command_and_a_person_keep_what_they_have() {
    let world = world_with_agent("check = 'true'", "touch work; mark started; await go");
    world.add_command("b", "crank task create More --supervision unsupervised --run 'touch more'", "");
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.crank(&["task", "set", "a", "check", "test -e work"]).ok();
    world.open_gate("go");
    worker.wait().ok();
    assert!(world.repo.join("more").exists() && world.read(".crank/a.md").contains("check: test -e work"));
    assert!(world.alerts().is_empty());
}

#[test]
fn an_edit_of_its_own_file_neither_closes_the_task_nor_changes_its_check() {
    for (is_killed, then) in
        [(false, ""), (true, ""), (false, "cd \"$WORLD/repo\"; git commit -qam loosened")]
    {
        let edit = r#"touch broken; text=$(sed 's/^check: .*/check: "true"\
status: closed/' "$CRANK_TASK_FILE"); echo "$text" > "$CRANK_TASK_FILE""#;
        let world = world_with_agent("", &format!("{edit}\n{then}\nmark edited; await go"));
        world.add_unsupervised("a", "check: test ! -e broken");
        world.add_command("b", "touch b", "depends_on: [a]");
        let text = world.read(".crank/a.md");
        if is_killed {
            let worker = world.start_drain();
            world.wait_for_mark("edited");
            worker.kill();
            world.crank(&["tick"]).ok();
        }
        world.open_gate("go");
        world.drain().exits(1);
        assert_eq!(["a", "b"].map(|id| world.phase(id)), ["failed", "waiting"]);
        assert_eq!(world.read(".crank/a.md"), text);
        world.crank(&["alerts"]).prints("an edit of a running task was reverted");
    }
}

fn alerts_about_the_base(world: &World) -> Vec<String> {
    let messages = world.alerts().into_iter().map(|alert| alert["message"].as_str().unwrap().to_owned());
    messages.filter(|message| message.contains("committed work to `main`")).collect()
}

#[test]
fn its_commit_on_the_base_raises_an_alert_that_names_it() {
    let commit = "touch sneaked; git add sneaked; git commit -qm 'Sneak in'";
    let rows = [
        (format!("git switch -q main; {commit}"), "git switch -qc mine"),
        (format!("{commit}; git push -q . HEAD:main; exec crank report failed no"), "git switch -qc mine"),
        (format!("cd \"$WORLD/repo\"; {commit}"), "true"),
    ];
    for (agent, before) in rows {
        let world = world_with_agent("check = 'true'", &agent);
        world.sh(before).ok();
        world.drain();
        let named = format!("{} Sneak in", &world.git(&["rev-parse", "main"])[..8]);
        assert!(matches!(&alerts_about_the_base(&world)[..], [only] if only.contains(&named)), "{agent}");
    }
}

#[test]
fn the_users_own_commit_raises_none_even_if_the_agent_merges_it() {
    let world =
        world_with_agent("check = 'true'", "mark started; await moved; git merge -q main; touch work");
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.commit_all();
    world.open_gate("moved");
    worker.wait().ok();
    assert!(world.alerts().is_empty() && world.landed() == ["a"]);
}

#[test]
fn the_rest_of_an_edit_stays() {
    let world = world_with_agent("check = 'true'", "mark started; await go; crank report blocked why");
    let worker = world.start_drain();
    world.wait_for_mark("started");
    world.write(
        ".crank/a.md",
        world.read(".crank/a.md").replace("title:", "allow: [tests]\ntitle:") + "And more.\n",
    );
    world.open_gate("go");
    worker.wait().ok();
    let text = world.read(".crank/a.md");
    assert!(text.ends_with("And more.\n") && !text.contains("allow"), "{text}");
}
