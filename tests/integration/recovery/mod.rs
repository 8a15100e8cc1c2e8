//! What is left after a kill, a full disk or an upgrade.

mod chaos;
mod crashes;
mod disk_faults;
mod format_compat;
mod killed_git;
mod killed_workers;
