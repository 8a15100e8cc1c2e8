//! Runs the alert list, in a popup or in a terminal.

mod key_guard;
mod keys;
mod list;
mod view;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::{key_guard::KeyGuard, list::AlertList};
use super::review;
use super::screen::{Screen, Wake};
use crate::alert::{Alert, Alerts, popup::ShownAlerts};
use crate::sys::tmux::client::{self, Client};

/// A popup with nothing left in it closes after this long without a key, so that no late key hits the pane.
const CLOSE_DELAY: Duration = Duration::from_millis(1500);

/// Shows the list, in the popup of `client` if there is one. `unasked` means that the popup opened by itself.
pub fn run(alerts: Alerts, client: Option<Client>, unasked: bool) -> Result<()> {
    let mut screen = Screen::open()?;
    let guard = if unasked { client.clone().map(KeyGuard::new) } else { None };
    let shown = client.as_ref().map(|client| ShownAlerts::on(&alerts, client));
    let mut list = AlertList::new(alerts, client.map(|client| client.name), guard);
    event_loop(&mut screen, &mut list, shown.as_ref())?;
    drop(screen);
    client::refresh_status_lines();
    list.arrival.finish()
}

fn event_loop(screen: &mut Screen, list: &mut AlertList, shown: Option<&ShownAlerts>) -> Result<()> {
    let mut wake = Wake::Refresh;
    let mut recorded = None;
    let mut has_had_work = list.guard.is_some();
    let mut last_needed = Instant::now();
    loop {
        if !list.is_all_clear() || matches!(wake, Wake::Input(_)) {
            last_needed = Instant::now();
        }
        match wake {
            Wake::Quit => break,
            Wake::Input(input) => list.handle(&input),
            Wake::Refresh => {
                list.store.watch(&mut screen.waker);
                list.reload()?;
                if let Some(guard) = &mut list.guard
                    && !screen.has_input()
                {
                    guard.expire();
                }
            }
        }
        if list.is_closed {
            break;
        }
        if let Some(Alert { repo: Some(repo), task_id: Some(id), .. }) = list.take_review() {
            list.note = review::from_list(screen, &repo, &id);
            list.reload()?;
            last_needed = Instant::now();
        }
        screen.draw(|frame| view::draw(frame, list))?;
        if let Some(shown) = shown
            && recorded.as_ref() != Some(&list.alerts)
        {
            shown.record(recorded.insert(list.alerts.clone()))?;
        }
        if !list.alerts.is_empty() {
            has_had_work = true;
        }
        let mut timeout = list.until_next_change();
        if shown.is_some() && has_had_work && list.is_all_clear() {
            timeout = CLOSE_DELAY.saturating_sub(last_needed.elapsed());
            if timeout.is_zero() {
                break;
            }
        }
        wake = screen.wait(timeout);
    }
    // Record them again, in case a caller deleted the record while the popup was open.
    let Some(shown) = shown else { return Ok(()) };
    shown.record(&list.alerts)
}
