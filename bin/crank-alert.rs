fn main() -> std::process::ExitCode {
    crank::error::report(crank::cli::alert::crank_alert())
}
