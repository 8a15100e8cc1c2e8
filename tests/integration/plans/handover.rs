//! What a task's agent is told of its dependencies.

use crate::support::World;

#[test]
fn a_prompt_has_the_notes_and_files_of_direct_dependencies_even_once_their_runs_are_gone() {
    let world = World::new();
    world.configure("check = 'test ! -e broken'");
    world.script_agent(
        r#"cp "$1" "$WORLD/marks/$CRANK_TASK_ID"; touch "file-$CRANK_TASK_ID"; rm -f broken
        [ "$CRANK_TASK_ID $CRANK_ATTEMPT" != 'b 1' ] || touch broken
        crank done --note "Note $CRANK_ATTEMPT of $CRANK_TASK_ID.""#,
    );
    world.add_unsupervised("a", "");
    world.add_unsupervised("b", "depends_on: [a]");
    world.add_task("by-hand", "status: closed");
    world.add_unsupervised("c", "depends_on: [b, by-hand]");
    world.drain().ok();
    let prompt = world.marks("c").join("\n");
    let expected = "### b: Task b\n\n> Note 1 of b.\n> \n> Note 2 of b.\n\nIt changed file-b.\n\n### by-hand: Task by-hand\n";
    assert!(prompt.contains(expected) && !prompt.contains("of a."), "{prompt}");

    std::fs::remove_dir_all(world.state_dir().join("runs/work/done")).unwrap();
    world.add_unsupervised("d", "depends_on: [a]");
    world.drain().ok();
    let prompt = world.marks("d").join("\n");
    assert!(prompt.contains("> Note 1 of a.") && prompt.contains("It changed file-a."), "{prompt}");
}
