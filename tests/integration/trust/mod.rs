//! Only good work lands, and what crank says of it is true.

mod accept;
mod damage;
mod evidence;
mod findings;
mod powers;
mod reviewer;
mod status;
mod unseen;
