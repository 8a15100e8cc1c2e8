fn main() -> std::process::ExitCode {
    crank::error::report(crank::cli::alerts::crank_alerts_popup())
}
