//! What is found in sample loops of different layouts.

use super::*;
use crate::runbook::answers::Stance;

const PROMPT: &str = "TASKS/x/PROMPT.md";

/// Reads the loop `x`, in a project that also has a loop `y`.
fn in_tasks(prompt: &str, readme: &str) -> Findings {
    Findings::sample(&[(PROMPT, prompt), ("TASKS/y/PROMPT.md", ""), ("README.md", readme)])
}

/// Shows the certain command, or each candidate after a question mark.
fn launch(findings: &Findings) -> String {
    let candidates = || findings.candidates.iter().map(|it| format!("?{}", it.text)).collect();
    findings.launch.as_ref().map_or_else(candidates, |command| command.text.clone())
}

#[test]
fn a_documented_command_is_taken_word_for_word_and_only_where_it_starts_this_loop() {
    let several = "```\n# both\nrl 9 -- cys TASKS/y/PROMPT.md\nrl 7 -- cys TASKS/x/PROMPT.md\n```";
    let shell = "while :; do\n  claude -p <TASKS/x/PROMPT.md\ndone";
    for (prompt, readme, expected) in [
        ("Use `rl 40  -t 1h -- cxys 'go'`.", "", "rl 40  -t 1h -- cxys 'go'"),
        (&*format!("```sh\n{shell}\n```"), "", shell),
        ("Start the loop with `make grind`. Run `make test` often.", "", "make grind"),
        ("## Launch\n```\n$ ./go.sh \\\n  --fast\nstarted\n```", "", "./go.sh \\\n  --fast"),
        ("## Launch\n```\nexport A=1\ngit pull\n./go.sh # now\n```", "", "export A=1\n./go.sh"),
        ("`ralph --file TASKS/x/PROMPT.md`", "", "ralph --file TASKS/x/PROMPT.md"),
        ("**Launch:** rl 5 -- cys \"a *b* \\$c\"\nThen wait.", "", "rl 5 -- cys \"a *b* \\$c\""),
        ("## Launch\nRun `make a` or `make b`.", "", "?make a?make b"),
        ("", several, "rl 7 -- cys TASKS/x/PROMPT.md"),
        ("", "Run `rl 9 -- cys TASKS/y/PROMPT.md`.", ""),
        ("", "Run the loop:\n```\nmake loop\n```", ""),
        ("## Run\n```\ncargo test\n```\nSee `cat TASKS/x/PROMPT.md`.", "", ""),
        ("Before you start the loop, run `npm ci`.", "", ""),
        ("Launch the dev server with `npm run dev`.", "", ""),
        ("## Launching the browser\n`npx playwright open`", "", ""),
        ("Launch: `rl <N> -- cys <prompt>`", "", ""),
    ] {
        assert_eq!(launch(&in_tasks(prompt, readme)), expected, "{prompt}{readme}");
    }
}

#[test]
fn a_script_is_certain_only_if_nothing_else_may_be_meant() {
    let go = ("go.md", "");
    let plain = ("loop.sh", "#!/bin/sh\nwhile :; do agent <go.md; done");
    let inside = ("a/go.md", "");
    for (files, expected) in [
        (&[go, plain][..], "./loop.sh"),
        (&[go, plain, ("README.md", "```\n./loop.sh 5\n./loop.sh --help\n```")], "./loop.sh 5"),
        (
            &[go, plain, ("README.md", "`./loop.sh --gone 5`, `./loop.sh [count]`, `chmod +x loop.sh`")],
            "./loop.sh",
        ),
        (
            &[go, plain, ("README.md", "`./loop.sh 5` or `./loop.sh 50`")],
            "?./loop.sh 5?./loop.sh 50?./loop.sh",
        ),
        (&[go, plain, ("ralph.sh", plain.1)], "?./loop.sh?./ralph.sh"),
        (&[go, plain, ("ralph-once.sh", "agent <go.md")], "./loop.sh"),
        (&[go, ("once.sh", "agent <go.md"), ("loop.sh", "while :; do ./once.sh; done")], "bash ./loop.sh"),
        (&[go, ("setup.sh", "#!/bin/sh\nfor f in a b; do cp $f go.md; done")], "?./setup.sh"),
        (&[go, ("loop.sh", "#!/bin/sh\nfor i in $(seq $1); do agent <go.md; done")], "?./loop.sh"),
        (&[go, ("loop.sh", "#!/bin/sh\nwhile :; do agent <ago.md; done")], "?./loop.sh"),
        (
            &[go, ("prompt-b.md", ""), ("loop.sh", "#!/bin/sh\nwhile x go.md prompt-b.md; do :; done")],
            "?./loop.sh",
        ),
        (&[go, ("README.md", "`while :; do x <go.md; done`")], "while :; do x <go.md; done"),
        (&[go, ("docs/history.md", "`while :; do x <go.md; done`")], "?while :; do x <go.md; done"),
        (&[go, plain, ("check-loop.sh", plain.1)], "./loop.sh"),
        (&[go, ("night.sh", "#!/bin/sh\nwhile :; do claude -p <go.md; done")], "./night.sh"),
        (&[go, inside, ("a/x.sh", "agent <go.md")], ""),
        (&[inside, ("a/loop.sh", plain.1)], "cd a && ./loop.sh"),
        (
            &[inside, ("a/loop.sh", "#!/bin/sh\nd=$(dirname $0)\nwhile x <$d/go.md; do :; done")],
            "./a/loop.sh",
        ),
        (
            &[("a b/go.md", ""), ("c d/loop.sh", "#!/bin/sh\nwhile x 'a b/go.md'; do :; done")],
            "'./c d/loop.sh'",
        ),
    ] {
        assert_eq!(launch(&Findings::sample(files)), expected, "{files:?}");
    }
}

#[test]
fn the_cap_of_a_script_is_its_argument_or_else_its_default() {
    for (code, command, expected) in [
        ("MAX_ITERATIONS=${1:-15}", "./loop.sh", Some(15)),
        ("MAX_ITERATIONS=${1:-15}", "./loop.sh 4", Some(4)),
        ("MAX_ITERATIONS=15", "./loop.sh --delay 4", None),
        ("MAX_ITERATIONS=15", "./loop.sh --max-iterations 4", Some(4)),
        ("MAX_LOOPS=${MAX_LOOPS:-15}", "MAX_LOOPS=4 ./loop.sh", Some(4)),
        ("for i in {1..6}; do :; done", "./loop.sh", Some(6)),
        ("MAX_ITER=5\nMAX_ITER=50", "./loop.sh", None),
        ("# MAX_ITERATIONS=9\nITERATIONS=0\nMAX_RETRIES=3", "./loop.sh", None),
        ("MAX_ITER=5\nfor i in $(seq 1 $MAX_ITER); do :; done", "./loop.sh", Some(5)),
        ("sleep $1", "./loop.sh 30", None),
    ] {
        let findings = Findings::sample(&[("go.md", ""), ("loop.sh", &format!("cat go.md\n{code}"))]);
        let cap = Cap::of_command(command, findings.script_of(command));
        assert_eq!(cap.map(|cap| cap.count), expected, "{code}: {command}");
    }
}

#[test]
fn only_the_length_of_the_run_is_read_as_its_cap() {
    for (prompt, expected) in [
        ("## Max Iterations\n\n12\n", Some(12)),
        ("- **Iteration limit:** 30", Some(30)),
        ("---\nmax_iterations: 7\nmodel: x\n---\nGo.", Some(7)),
        ("## Max iterations: 9", Some(9)),
        ("max_iterations: 40", Some(40)),
        ("Run for at most 25 iterations.", Some(25)),
        ("Commit every 5 iterations. Budget: 1,000 iterations.", Some(1000)),
        ("Run for up to 60 iterations, or until the tests pass.", Some(60)),
        ("Max iterations: 5\n\nMax iterations: 9", None),
        ("Stop after 3 iterations without progress.", None),
        ("Read the last 2 iterations. Spend at most 3 iterations on a test.", None),
    ] {
        assert_eq!(in_tasks(prompt, "").cap.map(|cap| cap.count), expected, "{prompt}");
    }
}

#[test]
fn only_a_plain_declaration_is_a_stop_signal() {
    for (prompt, expected) in [
        ("If no tasks remain, print `__PROMISE_RL_DONE__` and exit.", "Token __PROMISE_RL_DONE__"),
        ("When finished emit __ALL_GREEN__ on its own line.", "Token __ALL_GREEN__"),
        ("When done, output <promise>COMPLETE</promise>.", "Token <promise>COMPLETE</promise>"),
        ("When the backlog is empty, print:\n```\nLOOP_DONE\n```", "Token LOOP_DONE"),
        ("Stop token: `SHIP_IT`", "Token SHIP_IT"),
        ("When nothing is left, say FINISHED.", "Token FINISHED"),
        ("Never print `__END__` until all tests pass.", "Token __END__"),
        ("When you have the secret, write it to FOUND_SECRET.txt and stop.", "File FOUND_SECRET.txt"),
        ("The loop ends when `out/proof.lean` exists.", "File out/proof.lean"),
        ("If stuck, create `BLOCKED.md` and exit.", "File BLOCKED.md"),
        ("If `.loop/STOP` exists, exit.", "File .loop/STOP"),
        ("If it fails, write a `BLOCKED:` note.", ""),
        ("When all is done, create `DONE`.", "File DONE"),
        ("If `loop-state.md` exists, read it.", ""),
        ("When you are done, write a summary to `SUMMARY.md` and exit.", ""),
        ("Edit `__init__.py` and keep `__FILE__` as it is. Stop when the tests pass.", ""),
        ("Print `git status` when you are done. When all is done, output JSON.", ""),
        ("Do not print `__PROMISE_RL_DONE__`: this loop never ends.", ""),
        ("When a task is done, print `DONE`.", ""),
        ("When it passes, move it to `DONE.md`.", ""),
        ("If work remains, output <promise>CONTINUE</promise>.", ""),
        ("If not all tests pass, output <promise>RED</promise>.", ""),
    ] {
        let signals = in_tasks(prompt, "`TASKS/y` stops when `Y.txt` exists.").signals;
        let found: Vec<_> = signals.iter().map(|it| format!("{:?} {}", it.form, it.name)).collect();
        assert_eq!(found.join(", "), expected, "{prompt}");
    }
}

#[test]
fn state_files_are_those_that_the_prompt_names_or_that_lie_beside_it() {
    let prompt = "Read @PLAN.md, `docs/api.md`, README.md and https://example.com/a.md. Edit `src/a.rs`.\n\
                  Update **stories.json**, `Work log.md` and `out/YYYY.md`. Delete loop-state.md.";
    let existing =
        ["PLAN.md", "docs/api.md", "a/stories.json", "a/notes.txt", "a/logo.png", "b/loop-state.md"];
    let files: Vec<_> = [("a/go.md", prompt)].into_iter().chain(existing.map(|path| (path, ""))).collect();
    let findings = Findings::sample(&files);
    let show = |file: &StateFile| format!("{}{}", file.path, if file.is_absent { "?" } else { "" });
    let found: Vec<_> = findings.state_files.iter().map(show).collect();
    assert_eq!(found, ["PLAN.md", "a/stories.json", "Work log.md?", "loop-state.md?", "a/notes.txt"]);
    assert_eq!(findings.references, ["docs/api.md"]);

    let findings = Findings::sample(&[("go.md", "Read @PLAN.md and `~/.app.json`."), ("@PLAN.md", "")]);
    assert_eq!(findings.state_files.iter().map(show).collect::<Vec<_>>(), ["@PLAN.md"]);
}

#[test]
fn only_a_heading_makes_text_a_rule() {
    let prompt = "Port it.\n\nNever edit `x/`.\n\n## 2. Scope\n- just `src/`\n\n## Stop\nCommit and exit.";
    let sections = in_tasks(prompt, "## Scope\nA parser.").sections;
    assert_eq!(sections.scope.iter().map(|it| &*it.body).collect::<Vec<_>>(), ["- just `src/`"]);
    assert!(sections.stop_conditions.is_empty() && sections.mission.is_empty());
}

#[test]
fn only_what_is_said_to_a_supervisor_answers_the_interview() {
    assert_eq!(in_tasks("Golden rule: one fix a commit.", "").known.golden_rule, None);
    let prompt = "## Supervision\n- Golden rule: Hands off.\n- Stance: `escalate-only`\n\
                  - Intervention budget: 5\n- Never touch `a/` or `b`; read `c/`.";
    let known = in_tasks(prompt, "").known;
    assert_eq!(known.golden_rule.as_deref(), Some("Hands off."));
    assert_eq!((known.stance, known.budget.map(u32::from)), (Some(Stance::EscalateOnly), Some(5)));
    assert_eq!(known.out_of_scope.unwrap(), ["a/", "b"]);
}
