//! Delivers logged events to the watch's owner. They count as consumed only once the owner has them safely.

use anyhow::Result;

use super::{Event, Owner, Watch, store::alert_name};
use crate::alert::{Alert, Alerts, Call, Cause, Kind};
use crate::queue::continuation;
use crate::run::{Run, WatchEvent};
use crate::sys::{crash, text};

const MAX_QUOTE_COLUMNS: usize = 200;

impl Watch<'_> {
    fn alert_about(&self, count: usize, last: Option<Event>) -> Option<Alert> {
        let Owner::Man = self.definition.owner else { return None };
        let name = &self.name;
        let last = last?;
        let message = format!(
            "{}, pending until you run `crank watch events {name} --ack`. Latest: {}",
            text::pluralize(count, "event"),
            text::truncate(&last.json(), MAX_QUOTE_COLUMNS)
        );
        let cause = alert_name(name);
        let title = format!("watch {name}");
        Some(Alert::new(Some(&self.project.home), Cause::Other(&cause), Kind::Notice, &title, &message))
    }

    /// Returns the alert for a person's pending events, whether or not it was dismissed.
    pub fn alert(&self) -> Result<Option<Alert>> {
        let (count, last, _) = self.count_pending()?;
        Ok(self.alert_about(count, last))
    }

    /// Returns why the owning task cannot take the pending events yet.
    pub fn blocker(&self) -> Result<Option<String>> {
        match &self.definition.owner {
            Owner::Task(id) if self.count_pending()?.0 > 0 => continuation::obstacle(self.project, id),
            _ => Ok(None),
        }
    }

    /// Returns whether [`Watch::deliver`] has something to do.
    pub fn is_deliverable(&self) -> Result<bool> {
        let (count, _, end) = self.count_pending()?;
        Ok(match &self.definition.owner {
            _ if count == 0 => self.progress.done,
            Owner::Man => end > self.progress.alerted,
            Owner::Task(id) => continuation::obstacle(self.project, id)?.is_none(),
        })
    }

    /// Alerts the person or continues the task, and removes a finished watch. Returns the run it queued.
    pub fn deliver(&mut self) -> Result<Option<Run>> {
        let queued = self.change(|watch| {
            let mut queued = None;
            match watch.definition.owner.clone() {
                Owner::Man => watch.raise_alert()?,
                Owner::Task(id) => queued = watch.continue_task(&id)?,
            }
            watch.remove_if_finished()?;
            Ok(queued)
        })?;
        Ok(queued.flatten())
    }

    fn raise_alert(&mut self) -> Result<()> {
        let (count, last, end) = self.count_pending()?;
        if end > self.progress.alerted
            && let Some(alert) = self.alert_about(count, last)
        {
            Alerts::open()?.raise(&alert, Call::Quiet)?;
            self.record(|progress| progress.alerted = end)?;
        }
        Ok(())
    }

    fn continue_task(&mut self, id: &str) -> Result<Option<Run>> {
        let (events, end) = self.next_pending()?;
        if events.is_empty() {
            return Ok(None);
        }
        let named = |event: &Event| WatchEvent { watch: self.name.clone(), json: event.json() };
        let queued = continuation::queue(self.project, id, events.iter().map(named).collect())?;
        if queued.is_some() {
            crash::point("watch-queued");
            self.record(|progress| progress.consumed = end)?;
            crash::point("watch-consumed");
        }
        Ok(queued)
    }

    /// Marks the events up to `end` as seen by a person. Later ones stay pending.
    pub fn acknowledge(&mut self, end: u64) -> Result<()> {
        let acknowledge = |watch: &mut Self| {
            watch.project.clear_alert(Cause::Other(&alert_name(&watch.name)))?;
            watch.record(|progress| {
                progress.consumed = end.max(progress.consumed);
                progress.alerted = 0;
            })?;
            crash::point("watch-consumed");
            watch.raise_alert()?;
            watch.remove_if_finished()
        };
        self.change(acknowledge).map(drop)
    }

    fn remove_if_finished(&self) -> Result<()> {
        if self.progress.done && self.count_pending()?.0 == 0 {
            Watch::erase(self.project, &self.name)?;
        }
        Ok(())
    }
}
