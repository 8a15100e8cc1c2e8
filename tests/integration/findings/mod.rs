//! The findings of changes to a small project in every language, through real git.

mod odd_input;
mod ordinary;
mod project;
mod replay;
mod strays;
mod weakened_check;
mod weakened_tests;
