fn main() -> std::process::ExitCode {
    threadsift::cli::main()
}
