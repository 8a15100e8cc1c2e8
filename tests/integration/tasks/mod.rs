//! Task files, and the commands that read and write them.

mod commands;
mod files;
mod import;
mod shortcuts;
