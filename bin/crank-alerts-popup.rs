fn main() -> std::process::ExitCode {
    crank::error::report(crank::cli::alerts_popup::crank_alerts_popup())
}
