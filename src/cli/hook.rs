//! `crank hook AGENT`: records an agent's hook event. It runs twice for each tool call.
//!
//! It prints nothing and never fails, since an agent obeys a hook's output and exit code.

use std::{ffi::OsString, io::Read};

use crate::agent;
use crate::store::Store;
use crate::store::inbox::{Inbox, Message};
use crate::sys::env;

/// Runs the hook if it was asked for, and returns whether it was. clap is slower, and exits 2 on bad usage.
pub fn run_if_asked() -> bool {
    let mut args = std::env::args_os().skip(1);
    if args.next().is_none_or(|first| first != "hook") {
        return false;
    }
    if let Some(agent) = args.next() {
        post(agent);
    }
    true
}

fn post(agent: OsString) -> Option<()> {
    let mut input = Vec::new();
    // Read the input even if it goes unused, or the agent would report a closed pipe.
    std::io::stdin().read_to_end(&mut input).ok()?;
    let hook = agent::read_hook(agent.to_str()?, &serde_json::from_slice(&input).ok()?)?;
    let store = Store::open(env::get(env::STATE)?.into()).ok()?;
    let run = store.run_with_token(&env::get(env::RUN)?).ok()?;
    Inbox::of(&store, &run).post(Message::Hook(hook)).ok()
}
