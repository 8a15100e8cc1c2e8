//! Alerts, and the list as a person sees it.

use super::{Client, World};

impl World {
    /// Gives the alert's id.
    pub fn add_alert(&self, task: &str, args: &[&str]) -> String {
        self.run("crank-alert", &[&["add", "--task", task, "--kind", "needs_help"], args].concat()).ok()
    }

    /// The tasks that have an alert, sorted.
    pub fn alerted_tasks(&self) -> Vec<String> {
        let mut ids: Vec<String> =
            self.alerts().iter().map(|alert| alert["task_id"].as_str().unwrap().to_owned()).collect();
        ids.sort();
        ids
    }

    /// A client on a new session, whose one pane saves what is typed into it in the mark `typed`.
    pub fn person_at(&self, session: &str) -> Client<'_> {
        self.tmux(&["new-session", "-d", "-s", session, "sh", "-c", "cat >> \"$WORLD/marks/typed\""]);
        self.attach(session)
    }

    /// The list, in a terminal outside tmux.
    pub fn alert_list(&self) -> Client<'_> {
        let terminal = self.terminal("crank alerts; echo \"list ended: $?\"; cat");
        terminal.wait_for_list();
        terminal
    }

    /// The pane that the only client shows, in a tmux format.
    pub fn in_view(&self, format: &str) -> String {
        self.tmux(&["list-clients", "-F", format])
    }
}

impl Client<'_> {
    /// The list shows its keys only once it takes them.
    #[track_caller]
    pub fn wait_for_list(&self) {
        self.wait_for("q quit");
    }

    #[track_caller]
    pub fn close_list(&self) {
        self.wait_for_list();
        self.press(&["q"]);
        self.wait_for_no("crank alerts");
        self.wait_for_no_popup();
    }
}
