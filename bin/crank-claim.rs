fn main() -> std::process::ExitCode {
    crank::error::report(crank::cli::claim::crank_claim())
}
