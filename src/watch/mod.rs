//! Watches: recurring polls of external things, whose events go to a person or to a task.

mod check;
mod definition;
mod delivery;
mod output;
mod script;
mod store;
pub mod stream;

pub use self::{
    definition::{Definition, Owner},
    output::{Event, word},
    store::{Damaged, Progress, Watch, Watches},
};
