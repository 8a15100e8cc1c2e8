//! The alert list, in a popup or in a terminal.

mod key_guard;
mod keys;
mod list;
mod view;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::{key_guard::Guard, list::List};
use super::screen::{Screen, Wake};
use crate::alert::{Alerts, popup::Shown};
use crate::sys::tmux::client::{self, Client};

/// A popup with nothing left in it closes after this long without a key, so that no late key hits the pane.
const LINGER: Duration = Duration::from_millis(1500);

pub enum Opening {
    InTerminal,
    /// In a popup that the user asked for.
    ByKey(Client),
    /// In a popup that came by itself.
    Unasked(Client),
}

pub fn run(alerts: Alerts, opening: Opening) -> Result<()> {
    let mut screen = Screen::open()?;
    let (client, guard) = match opening {
        Opening::InTerminal => (None, None),
        Opening::ByKey(client) => (Some(client), None),
        Opening::Unasked(client) => (Some(client.clone()), Some(Guard::new(client))),
    };
    let shown = client.as_ref().map(|client| Shown::on(&alerts, client));
    let mut list = List::new(alerts, client.map(|client| client.name), guard);
    attend(&mut screen, &mut list, shown.as_ref())?;
    drop(screen);
    client::refresh_status_lines();
    list.arrival.map_or(Ok(()), |arrival| arrival.finish())
}

fn attend(screen: &mut Screen, list: &mut List, shown: Option<&Shown>) -> Result<()> {
    let (mut wake, mut recorded) = (Wake::Look, None);
    let mut has_had_work = list.guard.is_some();
    let mut last_needed = Instant::now();
    loop {
        if !list.is_all_clear() || matches!(wake, Wake::Input(_)) {
            last_needed = Instant::now();
        }
        match wake {
            Wake::Quit => break,
            Wake::Input(input) => list.handle(&input),
            Wake::Look => {
                list.store.watch(&mut screen.waker);
                list.look()?;
                if !screen.has_input() {
                    list.guard.iter_mut().for_each(Guard::relax);
                }
            }
        }
        if list.is_closed {
            break;
        }
        screen.draw(|frame| view::draw(frame, list))?;
        if let Some(shown) = shown.filter(|_| recorded.as_ref() != Some(&list.alerts)) {
            shown.record(recorded.insert(list.alerts.clone()))?;
        }
        has_had_work |= !list.alerts.is_empty();
        let mut nap = list.until_next_change();
        if shown.is_some() && has_had_work && list.is_all_clear() {
            nap = LINGER.saturating_sub(last_needed.elapsed());
            if nap.is_zero() {
                break;
            }
        }
        wake = screen.wait(nap);
    }
    // Once more, for a caller that has wiped the record while the popup was open.
    shown.map_or(Ok(()), |shown| shown.record(&list.alerts))
}
