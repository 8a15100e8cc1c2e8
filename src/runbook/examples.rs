//! The interview's worked examples. None of them reaches a runbook unless it is chosen.

pub struct Example {
    /// One line of the menu.
    pub label: &'static str,
    pub signal: &'static str,
    pub response: &'static str,
}

pub struct Catalogue {
    pub golden_rules: &'static [&'static str],
    pub triggers: &'static [Example],
}

/// Paths that one might protect, each with the reason.
pub const PATHS: &[(&str, &str)] = &[
    ("src/", "the work itself"),
    ("tests/", "what the work is judged by"),
    (".env*", "secrets"),
    (".github/", "CI and releases"),
    ("migrations/", "changes that cannot be undone"),
    ("vendor/", "other people's code"),
];

pub const FOR_LOOP: Catalogue = Catalogue {
    golden_rules: &[
        "Keep the loop able to work; never do its work for it.",
        "When the loop goes wrong, change what it is told, not what it made.",
        "Give the search no hints: a result counts only if the loop found it.",
        "A stopped loop is cheaper than a wrong one: if in doubt, stop it.",
    ],
    triggers: &[
        Example {
            label: "Stuck: three iterations on one task → have it split or set aside",
            signal: "Three iterations in a row work on the same task and make no progress.",
            response: "Add a rule to the prompt, in its own terms: after two tries at a task, split it, or \
                       mark it as blocked with the reason and take the next. Adjust any step that contradicts \
                       this.",
        },
        Example {
            label: "Hung: nothing happens for 15 minutes → restart it",
            signal: "For 15 minutes there is no new output, commit or change to a file, and no build or \
                     test is running.",
            response: "Interrupt the loop and launch it again. If it was waiting on a command, first tell it \
                       in the prompt how to avoid that wait.",
        },
        Example {
            label: "Crashed: the loop exited with work left → fix the cause, relaunch",
            signal: "The loop is no longer running, although work is left and no stop condition is met.",
            response: "Find the cause in its last output, fix it, and launch the loop again.",
        },
        Example {
            label: "Broken environment: the same tool error twice → fix the tool",
            signal: "Two iterations in a row fail on the same error from outside the work: a missing tool, \
                     a stale lock, a service that is down or a full disk.",
            response: "Fix that one thing, and let the next iteration show that it works. A lock is stale \
                       only if its holder is gone.",
        },
        Example {
            label: "Usage limit or login: the agent is refused → wait, or escalate",
            signal: "Iterations fail at once with a message about a usage limit, a quota or a login.",
            response: "Interrupt the loop. If the message gives a reset time within two hours, launch it \
                       again then. Otherwise escalate.",
        },
        Example {
            label: "False claim: reported done, but not in git → require evidence",
            signal: "The loop reports a task as done, but no commit or changed file shows it.",
            response: "Add a rule to the prompt: a task is done only with a commit and a check that passed. \
                       Name the task there as one to redo.",
        },
        Example {
            label: "Weakened test: a test is changed to pass → stop and escalate",
            signal: "A commit deletes, skips or loosens a test or threshold that its task did not ask to \
                     change.",
            response: "Interrupt the loop and escalate, naming the commit.",
        },
        Example {
            label: "Out of scope: it changes a forbidden path → stop and escalate",
            signal: "A commit or an uncommitted change by the loop touches a path that its own instructions \
                     forbid.",
            response: "Interrupt the loop and escalate, naming the paths. Leave the change as it is.",
        },
        Example {
            label: "No record: iterations do not update the state files → restate the rule",
            signal: "Two iterations in a row finish without updating the state files that the prompt tells \
                     them to update.",
            response: "Make that update the explicit last step in the prompt, for failed iterations too.",
        },
        Example {
            label: "Back and forth: iterations undo each other → have it decide once",
            signal: "A commit reverses one of the five before it, for the second time in the same place.",
            response: "Add a rule to the prompt: write down each decision with its reason, and reverse none \
                       without new evidence.",
        },
        Example {
            label: "Busywork: only notes and tidying → point it back at the mission",
            signal: "Three iterations in a row change only notes, formatting or the loop's own state files.",
            response: "Add a rule to the prompt: each iteration must advance the mission, or record what \
                       prevents that.",
        },
        Example {
            label: "Early finish: it says done with work left → tighten the prompt, relaunch",
            signal: "The loop declares that it has finished, while its state files show open work.",
            response: "State in the prompt what must be true before it may finish, remove its stop file if it \
                       made one, and launch it again.",
        },
    ],
};

pub const FOR_FLEET: Catalogue = Catalogue {
    golden_rules: &[
        "Keep the queue moving; never do a task yourself.",
        "When a task goes wrong, improve the task, not its branch.",
        "Decisions belong to people: pass questions on, do not answer them.",
    ],
    triggers: &[
        Example {
            label: "No workers: tasks are ready, but no worker runs → start them",
            signal: "`crank tend` says `workers-down`.",
            response: "Run the command under Launch, then check that `crank tend` says `working`.",
        },
        Example {
            label: "Stalled: an idle worker claims nothing → tick, then diagnose",
            signal: "`crank tend` says `stalled` on two polls in a row.",
            response: "Run `crank tick`. If it is still stalled, run `crank doctor` and escalate with its output.",
        },
        Example {
            label: "Quiet agent: state unknown for ten minutes → nudge it",
            signal: "`crank status` shows an active task in the state `unknown` for ten minutes.",
            response: "Read `crank logs ID`. Unless a build or test is running, run `crank nudge ID`.",
        },
        Example {
            label: "Outside failure: the network, disk or a tool → fix it, retry once",
            signal: "A task is `failed`, and `crank why ID` and `crank logs ID` show a cause outside the work.",
            response: "Fix the cause, then run `crank retry ID`. Escalate if it fails again.",
        },
        Example {
            label: "Unclear task: failed on its wording → clarify, retry",
            signal: "A task is `failed`, and `crank logs ID` shows that the agent misread what was wanted.",
            response: "Make the task file say it plainly, without solving it, then run `crank retry ID`.",
        },
        Example {
            label: "Question: an agent needs a decision → answer only from the docs",
            signal: "A task is `needs_human`.",
            response: "Read `crank why ID`. If the repository's documents answer it, run `crank answer ID TEXT` and cite \
                       them; otherwise keep it for the report.",
        },
        Example {
            label: "Failures in a row: claiming has paused → find the common cause",
            signal: "`crank tend` says that claiming is paused after failures.",
            response: "Run `crank doctor --try`. Fix the common cause and run `crank resume`. Escalate if there is none.",
        },
        Example {
            label: "Cannot land: a conflict or a dirty checkout → escalate",
            signal: "`crank status` shows the gate `rebase-failed` or `blocked`.",
            response: "Escalate with the output of `crank why ID`.",
        },
        Example {
            label: "Dead end: it waits on a task that cannot close → escalate",
            signal: "`crank why ID` says that a `waiting` task depends on a cancelled or missing task, or on a cycle.",
            response: "Escalate, naming the dependency that you would remove.",
        },
        Example {
            label: "Unreadable task: its file is invalid → fix the frontmatter",
            signal: "`crank task list` shows a task as `invalid`.",
            response: "Correct the line that `crank why ID` names, and do not change what the task asks for.",
        },
        Example {
            label: "Weakened test: a test is changed to pass → pause and escalate",
            signal: "A landed commit deletes, skips or loosens a test that its task did not ask to change.",
            response: "Run `crank pause` and escalate, naming the commit.",
        },
    ],
};
