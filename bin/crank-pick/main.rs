//! The picker. skim brings its own allocator and some 140 crates, so no other binary links it.
//!
//! It uses skim's matcher, list and terminal, but not skim's event loop. That one matches in the
//! background, so a fast `enter` takes a row of the search before, and it wakes 120 times a second.

mod list;
mod picker;
mod view;

fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::error::report(crank::cli::pick::crank_pick(picker::choose))
}
