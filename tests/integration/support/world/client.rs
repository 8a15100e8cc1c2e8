//! A person at a terminal: a pane of a second, outer tmux server. It shows popups and takes real keys.

use super::World;

pub struct Client<'w> {
    world: &'w World,
    pane: String,
}

impl World {
    fn outer_tmux(&self, args: &[&str]) -> String {
        self.tmux(&[&["-L", "outer", "-f", "/dev/null"], args].concat())
    }

    /// An 80×24 terminal, outside the world's own tmux server, that runs a shell command in the repository.
    pub fn terminal(&self, script: &str) -> Client<'_> {
        let script = format!("unset TMUX TMUX_PANE; {script}");
        let start = ["start-server", ";", "set-option", "-g", "status", "off", ";"];
        let new =
            ["new-session", "-d", "-x", "80", "-y", "24", "-P", "-F", "#{pane_id}", "sh", "-c", &script];
        Client { world: self, pane: self.outer_tmux(&[&start[..], &new].concat()) }
    }

    /// A real client, attached to a session of the world's server.
    pub fn attach(&self, session: &str) -> Client<'_> {
        let client = self.terminal(&format!("exec tmux -u attach-session -t '{session}'"));
        // Not a count: a client that is leaving is still listed.
        let own = self.outer_tmux(&["display-message", "-p", "-t", &client.pane, "#{pane_tty} #{pane_pid}"]);
        self.wait_until("the client has attached", || {
            self.tmux(&["list-clients", "-F", "#{client_tty} #{client_pid}"]).lines().any(|it| it == own)
        });
        client
    }
}

impl Client<'_> {
    /// By their tmux names, such as `C-b` and `Enter`.
    pub fn press(&self, keys: &[&str]) {
        self.world.outer_tmux(&[&["send-keys", "-t", &self.pane], keys].concat());
    }

    pub fn type_text(&self, text: &str) {
        self.press(&["-l", "--", text]);
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.world.outer_tmux(&[
            "resize-window",
            "-t",
            &self.pane,
            "-x",
            &columns.to_string(),
            "-y",
            &rows.to_string(),
        ]);
    }

    /// Empty once the terminal's command has ended.
    pub fn screen(&self) -> String {
        self.world.run("tmux", &["-u", "-L", "outer", "capture-pane", "-p", "-t", &self.pane]).stdout
    }

    /// With the escape codes of its colours.
    pub fn styled_screen(&self) -> String {
        self.world.outer_tmux(&["capture-pane", "-p", "-e", "-t", &self.pane])
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        if crank::sys::clock::poll_until(super::PATIENCE, || holds(&self.screen()).then_some(())).is_none() {
            panic!("gave up waiting until {what}; the client shows:\n{}", self.screen());
        }
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        self.wait_until(&format!("it shows `{words}`"), |screen| screen.contains(words));
    }

    #[track_caller]
    pub fn wait_for_no(&self, words: &str) {
        self.wait_until(&format!("`{words}` is gone"), |screen| !screen.contains(words));
    }

    /// A popup outlives what it shows, and takes all keys, the prefix too, for as long as it has a border.
    #[track_caller]
    pub fn wait_for_no_popup(&self) {
        self.wait_until("the popup has closed", |screen| !screen.contains('┌'));
    }
}
