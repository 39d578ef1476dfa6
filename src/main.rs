use std::io::Write;

#[global_allocator]
static ALLOCATOR: netrig::kernels::Allocator = netrig::kernels::Allocator(|| {
    let _ = std::io::stderr().write_all(b"Error: the script needs more memory than the system gives\n");
    std::process::exit(1)
});

fn main() -> std::process::ExitCode {
    netrig::cli::main(std::env::args_os()).into()
}
