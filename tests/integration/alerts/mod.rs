//! Alerts: their commands, their list and their popup.

mod actions;
mod commands;
mod popup;
mod reminders;
mod summary;
