//! `crank runner`: the far end of a link, which home starts through a runner's command.

use anyhow::Result;

use crate::far_end;
use crate::link::protocol;
use crate::sys::console;

#[derive(clap::Args, Debug)]
pub struct RunnerArgs {
    /// Print the number of the protocol that it speaks
    #[arg(long)]
    protocol: bool,
    #[arg(long, hide = true, value_name = "MARK")]
    guard: Option<String>,
}

pub fn run(args: RunnerArgs) -> Result<()> {
    match args.guard {
        Some(mark) => far_end::lease::guard(mark),
        None if args.protocol => console::print(&protocol::VERSION.to_string()),
        None => far_end::serve(),
    }
}
