//! Working with teammates, when `sync` is on: winning a task's claim, and keeping the claims in step with the runs.
//!
//! The local run is stored first, and the claim follows it. So after any crash, the runs say what each claim of
//! this clone's should be. With `sync` off, nothing here starts git.

mod claim;
mod gate;
mod loss;
mod poll;
mod race;
mod settle;
mod take_over;
mod unpushed;

pub use self::claim::{Origin, claim};
pub use self::gate::{before_push, before_step, require_claim};
pub use self::poll::{When, catch_up, due_time, follow, poll};
pub use self::race::{has_landings_since, yield_to_teammates};
pub use self::settle::settle;
pub use self::take_over::release;
pub use self::unpushed::needs_unpushed;
