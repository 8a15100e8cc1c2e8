//! Handles the dashboard's keys.

use anyhow::{Result, bail};
use crossterm::event::KeyCode;

use super::loader::Scope;
use super::preview::{Content, View};
use super::row::{Row, RowKey};
use super::state::{Dash, Mode};
use crate::error;
use crate::sys::tmux::Pane;
use crate::ui::{
    PromptResult, action::Action, editor::Editor, jump::Destination, pager::Pager, prompt,
    running_action::RunningAction, screen::Input, theme::Tone,
};

const HELP: &str = "\
j k g G    move down, up, to the top, to the end
enter      jump to its pane, or to a new window in its worktree
tab        switch the preview between its pane, diff and description
space b    scroll the preview; z shows it full screen
v          review its work: read, comment and land
A          switch between this repository and all of them

s          start it in its own window
o          open a draft that an agent has filed
a          answer its question, or ask for changes
n          nudge its agent
r          retry it (asks first)
c          cancel its run; its work is kept (asks first)
l          land it (asks first)
u          revert its commit (asks first)

q          quit; whatever you started continues

[≠ x] marks work that will conflict with task x.";

/// Returns whether to offer the action on this row. The command itself may still refuse.
pub fn offers(row: &Row, action: Action) -> bool {
    let run = row.run.as_deref();
    let run_allows = match action {
        Action::Review => run.is_some(),
        Action::Open => row.is_follow_up,
        Action::Cancel => run.is_none_or(|run| !run.is_committed()),
        Action::Nudge => run.is_some_and(|run| run.needs_agent() && run.agent_name().is_some()),
        Action::Undo => run.is_some_and(|run| run.landed().is_some_and(|it| it.commit.is_some())),
        _ => true,
    };
    run_allows && !row.is_teammates && row.phase.is_some_and(|phase| action.applies_to(phase))
}

impl Dash {
    pub fn handle(&mut self, input: &Input) {
        self.note = None;
        if let Err(error) = self.route(input) {
            self.note = Some((error::describe(&error), Tone::Bad));
        }
    }

    fn route(&mut self, input: &Input) -> Result<()> {
        let is_scroll = matches!(input.plain(), Some(KeyCode::PageUp | KeyCode::PageDown));
        match self.mode {
            Mode::List | Mode::Zoom => self.on_list(input)?,
            Mode::Help(ref mut help) => {
                if !help.handle(input) {
                    self.mode = Mode::List;
                }
            }
            Mode::Prompt(action, _) if action.takes_text() && is_scroll => self.scroll(input),
            Mode::Prompt(action, ref row) => {
                let key = row.key.clone();
                match prompt::handle(action, self.drafts.entry(key.clone()).or_default(), input) {
                    PromptResult::Pending => {}
                    PromptResult::Cancelled => self.mode = Mode::List,
                    PromptResult::Accepted => {
                        self.mode = Mode::List;
                        self.start(action, &key)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn scroll(&mut self, input: &Input) {
        if let Some(Content::Text(pager)) = self.preview() {
            pager.handle(input);
        }
    }

    fn on_list(&mut self, input: &Input) -> Result<()> {
        let is_zoomed = matches!(self.mode, Mode::Zoom);
        let key = if input.is_cancel() { Some(KeyCode::Char('q')) } else { input.plain() };
        match key {
            Some(KeyCode::Char('q' | 'z')) if is_zoomed => self.mode = Mode::List,
            Some(KeyCode::Char('q')) => self.is_closed = true,
            Some(KeyCode::Char('?')) => self.mode = Mode::Help(Pager::new(vec![(HELP.into(), Tone::Plain)])),
            Some(KeyCode::Char('z')) if self.chosen().is_some() => self.mode = Mode::Zoom,
            Some(KeyCode::Tab | KeyCode::Right) => self.view = Some(self.view().step(1)),
            Some(KeyCode::BackTab | KeyCode::Left) => self.view = Some(self.view().step(View::ALL.len() - 1)),
            Some(KeyCode::Enter) => self.jump()?,
            Some(KeyCode::Char(key)) if Action::of_key(key, Action::ALL).is_some() => self.begin(key)?,
            _ if is_zoomed => self.scroll(input),
            Some(KeyCode::Char('A')) if !self.has_here => bail!("this directory is not in a repository"),
            Some(KeyCode::Char('A')) if self.scope == Scope::All => self.scope = Scope::Here,
            Some(KeyCode::Char('A')) => self.scope = Scope::All,
            Some(KeyCode::Char('j') | KeyCode::Down) => self.move_to(self.cursor + 1),
            Some(KeyCode::Char('k') | KeyCode::Up) => self.move_to(self.cursor.saturating_sub(1)),
            Some(KeyCode::Char('g') | KeyCode::Home) => self.move_to(0),
            Some(KeyCode::Char('G') | KeyCode::End) => self.move_to(usize::MAX),
            _ => self.scroll(input),
        }
        Ok(())
    }

    fn jump(&mut self) -> Result<()> {
        let Some(row) = self.chosen() else { return Ok(()) };
        let destination = match &row.alert {
            Some(alert) if row.run.is_none() => Destination::of_alert(alert),
            _ => Destination {
                pane: row.pane.clone(),
                repo: Some(row.key.repo.clone()),
                task_id: Some(row.key.id.clone()),
            },
        };
        self.arrival = destination.go(None)?;
        // Stay open in a pane. A popup would cover the destination, and a plain terminal has to attach.
        self.is_closed = !Pane::current().is_some_and(|pane| pane.is_own_terminal());
        Ok(())
    }

    /// Begins the action that has this key: opens its prompt, or starts it.
    fn begin(&mut self, key: char) -> Result<()> {
        let Some(action) = Action::of_key(key, Action::ALL) else { return Ok(()) };
        let Some(row) = self.chosen().cloned() else { return Ok(()) };
        if !offers(&row, action) {
            bail!("cannot {action} {} in the state `{}`", row.name(), row.state);
        }
        match action {
            Action::Review => self.to_review = Some(row.key),
            _ if self.jobs.iter().any(|job| job.action == action && job.subject == row.key) => {}
            Action::Start | Action::Open => self.start(action, &row.key)?,
            _ => self.mode = Mode::Prompt(action, Box::new(row)),
        }
        Ok(())
    }

    fn start(&mut self, action: Action, key: &RowKey) -> Result<()> {
        let text = self.drafts.get(key).map_or("", Editor::text);
        self.jobs.push(RunningAction::start(action, key.clone(), &key.repo, &key.id, text)?);
        Ok(())
    }
}
