//! The built-in agents, played by scripts. scripts/test-agents.sh runs the real ones.

mod budgets;
mod dialogs;
mod fallback;
mod nudges;
mod outages;
mod starting;
mod supervision;
pub mod transcripts;
mod usage;

use serde_json::Value;

use crate::support::World;

/// `fire EVENT [FIELDS]` runs the hook that the settings on its command line name, as Claude Code would.
/// `begin` accepts the prompt. `record FIELDS [TIME]` adds a line to the transcript.
const CLAUDE: &str = r#"
n=$CRANK_ATTEMPT
for arg; do [ "$last" != --settings ] || settings=$arg; last=$arg; done
printf '%s\n' "$@" > "$WORLD/marks/args-$n"
hook=$(sed 's/.*"command":"\([^"]* hook claude\)".*/\1/' "$settings")
fire() {
    grep -q "\"$1\"" "$settings" || return
    printf '{"hook_event_name":"%s","session_id":"talk-%s","transcript_path":"%s"%s}' \
        "$1" "$n" "$WORLD/transcript" "${2:+,$2}" | sh -c "$hook"
}
begin() { fire SessionStart; fire UserPromptSubmit; }
end_turn() { fire Stop "\"last_assistant_message\":\"$1\""; }
overloaded() { fire StopFailure '"error":"server_error","last_assistant_message":"API Error: 529 Overloaded"'; await never; }
retrying() { echo '* 529 Overloaded · retrying in 9s · attempt 3/10'; }
reply() { record "\"message\":{\"id\":\"$1\",\"usage\":{\"input_tokens\":100,\"cache_read_input_tokens\":20,\"output_tokens\":3}}" $2; }
is_open() { [ -e "$WORLD/marks/$1" ]; }
now() { perl -MPOSIX -e 'print strftime("%Y-%m-%dT%H:%M:%S.999Z", gmtime)'; }
record() { printf '{"timestamp":"%s",%s}\n' "${2:-$(now)}" "$1" >> "$WORLD/transcript"; }
finish() { touch "$CRANK_TASK_ID.txt"; crank done; await never; }
"#;

/// A world whose agent is this script under the name `claude`, with one unsupervised task, `a`.
pub fn with_claude(config: &str, script: &str) -> World {
    let world = World::new();
    world.configure(&format!("agent = 'claude'\ncheck = 'true'\n{config}"));
    world.script("bin/claude", &format!("{CLAUDE}{script}"));
    world.script("bin/bwrap", "");
    world.script("bin/socat", "");
    world.add_unsupervised("a", "");
    world
}

impl World {
    /// The attempt's arguments, each on a line of its own.
    fn arguments(&self, attempt: u32) -> String {
        self.read(self.root.join(format!("marks/args-{attempt}")))
    }

    fn open_workers(&self, count: &str) {
        self.crank(&["tmux", "--mode", "unsupervised", "--detach", "-c", count]).ok();
    }

    fn press_in(&self, id: &str, keys: &[&str]) {
        self.tmux(&[&["send-keys", "-t", self.status(id)["pane"].as_str().unwrap()], keys].concat());
    }

    fn wait_for_alert(&self, words: &str) -> Value {
        let find =
            || self.alerts().into_iter().find(|alert| alert["message"].as_str().unwrap().contains(words));
        self.wait_until(&format!("an alert says `{words}`"), || find().is_some());
        find().unwrap()
    }

    fn count_events(&self, id: &str, name: &str) -> usize {
        self.events(id).iter().filter(|event| *event == name).count()
    }
}
