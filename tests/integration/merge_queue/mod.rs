//! The merge queue, with real workers. A check's mark lists the tasks whose work it has seen, as in `[ab]`.

mod blame;
mod conflicts;
mod red_base;
mod slots;
mod speculation;
mod stalls;
