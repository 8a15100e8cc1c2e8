# shellcheck shell=bash disable=SC2034
# A Cargo workspace with a package at its top. A plain `cargo test` would miss the member that breaks.

SETUP_WORDS='cargo fetch'

need_tools() {
  need_rust
}

make_project() {
  write .gitignore <<<'/target'
  write Cargo.toml <<'END'
[workspace]
members = ["prices"]

[package]
name = "shop"
edition = "2021"

[dependencies]
itoa = "1"
prices = { path = "prices" }
END
  write src/main.rs <<<'fn main() { println!("{}", itoa::Buffer::new().format(prices::total(&[1, 2]))); }'
  printf '%s\n' '[package]' 'name = "prices"' 'edition = "2021"' | write prices/Cargo.toml
  write prices/src/lib.rs <<<'pub fn total(prices: &[u32]) -> u32 { prices.iter().sum() }'
  write prices/tests/total.rs <<<'#[test] fn total() { assert_eq!(prices::total(&[1, 2]), 3, "wrong total"); }'
  cargo build
}

run_tests() {
  cargo test --workspace
}

add_function() {
  write "prices/src/$1.rs" <<<"pub fn $1(price: u32) -> u32 { price * $2 } "
  write "prices/tests/$1.rs" <<<"include!(\"../src/$1.rs\"); #[test] fn works() { assert_eq!($1(1), $2); }"
}

break_total() {
  write prices/src/lib.rs <<<'pub fn total(_: &[u32]) -> u32 { 0 }'
}
