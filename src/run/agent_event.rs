//! The events that an agent's hooks report, in one form for every agent.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::TokenUsage;
use crate::sys::clock::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hook {
    #[serde(rename = "sign")]
    pub event: AgentEvent,
    pub conversation: Option<String>,
    pub transcript: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentEvent {
    Alive,
    /// It has accepted a message, and begins a turn.
    Prompted,
    ToolStarted,
    ToolEnded,
    TurnEnded {
        said: String,
        /// A command of its own still runs, and may wake it.
        in_background: bool,
    },
    DialogOpened(Dialog),
    DialogClosed,
    /// The turn has ended because the user is not logged in.
    LoggedOut {
        said: String,
    },
    /// The turn has ended on a server error, an overload or a lost network.
    Down {
        error: String,
    },
    /// A request has failed in one of those ways, and the agent will try it again by itself.
    Retrying {
        error: String,
        /// When it will, if it says so.
        at: Option<Time>,
    },
    Limited {
        until: Option<Time>,
    },
    /// When the usage limit ends, more exactly than the agent's message has it.
    ResetsAt(Time),
    /// One reply of the model. Agents repeat these, so the last for each reply counts.
    Used {
        reply: String,
        tokens: TokenUsage,
        /// In US dollars.
        cost: Option<f64>,
    },
    /// The agent's running totals. It may send them at any time, so they are no sign of activity.
    Totals {
        /// The conversation's, in US dollars. It may include earlier attempts.
        cost: Option<f64>,
        windows: Windows,
    },
}

/// A subscription's usage windows, by the agent's name for each.
pub type Windows = BTreeMap<String, Window>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub used_percent: f64,
    pub resets: Time,
}

/// Something on the agent's screen that only a person may answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dialog {
    Trust,
    Login,
    /// With what it wants to do, where that is known.
    Permission(String),
    Question,
    /// It offers a newer or a cheaper model, and Enter would accept.
    Model,
}
