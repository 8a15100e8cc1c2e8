//! Handles the keys of the alert list.

use anyhow::{Result, bail};
use crossterm::event::KeyCode;

use super::list::{AlertList, Focus, phase_of};
use crate::error;
use crate::project::Project;
use crate::queue::Board;
use crate::ui::{
    PromptResult, action::Action, editor::Editor, jump, prompt, running_action::RunningAction, screen::Input,
    theme::Tone,
};

fn action_of(key: char) -> Option<Action> {
    Action::of_key(key, &Action::ON_ALERTS)
}

impl AlertList {
    pub fn handle(&mut self, input: &Input) {
        if let Err(error) = self.route(input) {
            self.note = Some((error::describe(&error), Tone::Bad));
        }
    }

    fn route(&mut self, input: &Input) -> Result<()> {
        let is_command = self.is_command(input);
        if let Some(guard) = &mut self.guard
            && guard.intercept(input, is_command)?
        {
            return self.undo_typed_keys();
        }
        // The user has pressed `v`, so this key is not meant for the list any more.
        if self.to_review.is_some() {
            return Ok(());
        }
        self.clear_note();
        let Some(focus) = &mut self.focus else { return self.on_key(input) };
        let Some(action) = focus.prompt else { return self.on_key(input) };
        if action.takes_text() && matches!(input.plain(), Some(KeyCode::PageUp | KeyCode::PageDown)) {
            focus.message.handle(input);
        }
        match prompt::handle(action, self.drafts.entry(focus.alert.id.clone()).or_default(), input) {
            PromptResult::Pending => return Ok(()),
            PromptResult::Cancelled => focus.prompt = None,
            PromptResult::Accepted => {
                focus.prompt = None;
                self.guard = None;
                let is_replaced = self.store.get(&focus.alert.id).is_some_and(|now| now != focus.alert);
                if action == Action::Land && is_replaced {
                    self.note = Some((
                        "Nothing has landed, because the task changed in the meantime.".into(),
                        Tone::Warn,
                    ));
                } else {
                    self.start(action)?;
                }
            }
        }
        self.reload()
    }

    /// Returns whether the key does anything in the current state.
    fn is_command(&self, input: &Input) -> bool {
        match (self.focus.as_ref().and_then(|focus| focus.prompt), input.plain()) {
            (Some(Action::Answer), _) => true,
            (Some(_), Some(KeyCode::Char(c))) => "yYnq".contains(c),
            (_, Some(KeyCode::Char('u'))) => !self.dismissed.is_empty(),
            (_, Some(KeyCode::Char(c))) => "jkgGdq b".contains(c) || action_of(c).is_some(),
            (_, Some(KeyCode::Backspace | KeyCode::Tab | KeyCode::Left | KeyCode::Right)) => false,
            (_, key) => key.is_some() || input.is_cancel(),
        }
    }

    /// Undoes what the first letters of a word did, now that they have been forwarded to the pane.
    fn undo_typed_keys(&mut self) -> Result<()> {
        self.clear_note();
        self.to_review = None;
        if let Some(focus) = &mut self.focus {
            focus.prompt = None;
        }
        while !self.dismissed.is_empty() {
            self.undo_dismiss()?;
        }
        Ok(())
    }

    /// Handles a key while no prompt is open.
    fn on_key(&mut self, input: &Input) -> Result<()> {
        let row = self.cursor().unwrap_or(0);
        let key = if input.is_cancel() { Some(KeyCode::Char('q')) } else { input.plain() };
        match (key, &mut self.focus) {
            (Some(KeyCode::Char(key)), _) if action_of(key).is_some() => self.begin(key)?,
            (Some(KeyCode::Char('q')), _) => self.is_closed = true,
            (Some(KeyCode::Char('j') | KeyCode::Down), _) => self.move_to(row + 1),
            (Some(KeyCode::Char('k') | KeyCode::Up), _) => self.move_to(row.saturating_sub(1)),
            (Some(KeyCode::Char('g') | KeyCode::Home), _) => self.move_to(0),
            (Some(KeyCode::Char('G') | KeyCode::End), _) => self.move_to(usize::MAX),
            (Some(KeyCode::Enter), _) => self.jump()?,
            (Some(KeyCode::Char('d')), _) => self.dismiss()?,
            (Some(KeyCode::Char('u')), _) => self.undo_dismiss()?,
            (_, Some(focus)) => drop(focus.message.handle(input)),
            (_, None) => {}
        }
        Ok(())
    }

    fn jump(&mut self) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        self.arrival = jump::to_alert(&self.store, alert, self.client.as_deref())?;
        self.is_closed = true;
        Ok(())
    }

    fn dismiss(&mut self) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        self.store.dismiss_firing(&alert.firing())?;
        self.note = Some(("Dismissed. Press u to bring it back.".into(), Tone::Plain));
        self.dismissed.push(alert.clone());
        self.reload()
    }

    fn undo_dismiss(&mut self) -> Result<()> {
        let Some(alert) = self.dismissed.pop() else { return Ok(()) };
        self.store.restore(&alert)?;
        self.reload()?;
        self.move_to(self.alerts.iter().position(|each| each.id == alert.id).unwrap_or(0));
        Ok(())
    }

    /// Begins the action that has this key: opens its prompt, or starts it.
    fn begin(&mut self, key: char) -> Result<()> {
        let Some(action) = action_of(key) else { return Ok(()) };
        let Some(focus) = &mut self.focus else { return Ok(()) };
        focus.phase = phase_of(&focus.alert);
        let id = focus.alert.task_id.as_deref().unwrap_or_default();
        if self.jobs.iter().any(|job| job.subject.id == focus.alert.id) {
            return Ok(());
        }
        match (focus.phase, action) {
            (None, _) => bail!("cannot {action}: this alert is not about a known task"),
            (Some(phase), _) if !action.applies_to(phase) => {
                let project = Project::find(&focus.alert.repo.clone().unwrap_or_default())?;
                return Err(Board::load(&project)?.refusal(id, action.word()));
            }
            (_, Action::Review) => self.to_review = Some(focus.alert.clone()),
            _ => focus.prompt = Some(action),
        }
        Ok(())
    }

    fn start(&mut self, action: Action) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        let (Some(repo), Some(id)) = (&alert.repo, &alert.task_id) else { return Ok(()) };
        let text = self.drafts.get(&alert.id).map_or("", Editor::text);
        self.jobs.push(RunningAction::start(action, alert.clone(), repo, id, text)?);
        Ok(())
    }
}
