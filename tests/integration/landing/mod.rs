//! How finished work reaches the base, and how it is taken back or cleaned up.

mod approval;
mod clean;
mod hooks;
mod merging;
mod messages;
mod needs_review;
mod repair;
mod repositories;
mod review;
mod rewritten_base;
mod sparse;
mod submodules;
mod undo;
