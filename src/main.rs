fn main() -> std::process::ExitCode {
    netrig::cli::main(std::env::args_os()).into()
}
