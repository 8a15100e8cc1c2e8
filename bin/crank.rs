fn main() -> std::process::ExitCode {
    crank::error::report(crank::cli::crank())
}
