//! The world's private tmux server.

use super::World;

impl World {
    /// Must succeed.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> String {
        self.run("tmux", &[&["-u"], args].concat()).ok()
    }

    /// One line for each pane, in a tmux format. None where no server runs.
    pub fn panes(&self, format: &str) -> Vec<String> {
        self.run("tmux", &["-u", "list-panes", "-a", "-F", format])
            .stdout
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn window_names(&self) -> Vec<String> {
        self.panes("#{window_name}")
    }

    /// What a pane shows, with wrapped lines joined.
    pub fn screen(&self, pane: &str) -> String {
        let shown = self.run("tmux", &["-u", "capture-pane", "-p", "-J", "-t", pane]).stdout;
        // tmux 3.2 pads the lines.
        shown.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    pub fn all_screens(&self) -> String {
        let shown = |pane: &String| format!("--- {pane}\n{}\n", self.screen(pane).trim_end());
        self.panes("#{pane_id}").iter().map(shown).collect()
    }

    #[track_caller]
    pub fn wait_for_screen(&self, words: &str) {
        self.wait_until(&format!("a pane shows `{words}`"), || self.all_screens().contains(words));
    }
}
