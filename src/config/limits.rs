//! `[limits]`: every bound on attempts, slots, tokens and time.

use std::{num::NonZeroU32, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};

use crate::sys::clock;

/// A duration above zero, written like `45s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PositiveDuration(pub Duration);

impl<'de> Deserialize<'de> for PositiveDuration {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<PositiveDuration, D::Error> {
        let expected =
            |_| D::Error::custom("write a duration in quotes, with its unit, like \"45s\" or \"10m\"");
        let text = String::deserialize(from).map_err(expected)?;
        match clock::parse_duration(&text).map_err(D::Error::custom)? {
            Duration::ZERO => Err(D::Error::custom("the duration must be above zero")),
            duration => Ok(PositiveDuration(duration)),
        }
    }
}

fn percentage<'de, D: Deserializer<'de>>(from: D) -> Result<u8, D::Error> {
    let percent = u8::deserialize(from).ok().filter(|&percent| percent < 100);
    percent.ok_or_else(|| D::Error::custom("write a whole percentage from 0 to 99, like 20"))
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_iterations: NonZeroU32,
    pub max_restarts: u32,
    pub max_nudges: u32,
    /// How many failures in a row pause claiming. 0 means never.
    pub max_failures: u32,
    pub start_slots: NonZeroU32,
    pub chore_slots: NonZeroU32,
    /// How many checks run at once. 0 means no limit.
    pub check_slots: usize,
    /// How often a check is run again before its failure counts.
    pub check_reruns: u32,
    /// For this and `daily_tokens`, 0 means no limit.
    pub task_tokens: u64,
    pub daily_tokens: u64,
    /// The percentage of an agent's usage window that workers leave.
    #[serde(deserialize_with = "percentage")]
    pub reserve: u8,
    pub fresh: PositiveDuration,
    pub wedge: PositiveDuration,
    pub attempt: PositiveDuration,
    pub check: PositiveDuration,
    pub remind: PositiveDuration,
    pub poll: PositiveDuration,
}

impl Default for Limits {
    fn default() -> Limits {
        let minutes = |count| PositiveDuration(Duration::from_mins(count));
        Limits {
            max_iterations: const { NonZeroU32::new(3).expect("3 is not zero") },
            max_restarts: 2,
            max_nudges: 2,
            max_failures: 3,
            start_slots: NonZeroU32::MIN,
            chore_slots: NonZeroU32::MIN,
            check_slots: 0,
            check_reruns: 1,
            task_tokens: 0,
            daily_tokens: 0,
            reserve: 0,
            fresh: minutes(2),
            wedge: minutes(10),
            attempt: minutes(120),
            check: minutes(30),
            remind: minutes(15),
            poll: PositiveDuration(Duration::from_secs(45)),
        }
    }
}
