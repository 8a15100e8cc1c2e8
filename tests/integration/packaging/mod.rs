//! What ships beside the commands: help, completions, the badge and the demo.

mod badge;
mod demo;
mod package;
