//! `crank hook AGENT`: what an agent's hooks run, twice for each tool call.
//!
//! It prints nothing and never fails, since an agent obeys a hook's output and exit code.

use std::{ffi::OsString, io::Read};

use crate::agent;
use crate::store::Store;
use crate::store::inbox::{Inbox, Message};
use crate::sys::env;

/// Whether the arguments asked for it. It comes before the parser, which is slower and exits 2 on wrong usage.
pub fn run_if_asked() -> bool {
    let mut args = std::env::args_os().skip(1);
    let is_asked = args.next().is_some_and(|first| first == "hook");
    if is_asked {
        post(args.next());
    }
    is_asked
}

fn post(agent: Option<OsString>) -> Option<()> {
    let (agent, mut input) = (agent?, Vec::new());
    // Read even where nothing will come of it: the agent would complain of a closed pipe.
    std::io::stdin().read_to_end(&mut input).ok()?;
    let hook = agent::read_hook(agent.to_str()?, &serde_json::from_slice(&input).ok()?)?;
    let state = Store::open(env::get(env::STATE)?.into()).ok()?;
    let run = state.run_with_token(&env::get(env::RUN)?).ok()?;
    Inbox::of(&state, &run).post(Message::Hook(hook)).ok()
}
