// With the `python` feature, the library sets it.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: netrig::kernels::Allocator = netrig::cli::ALLOCATOR;

fn main() -> std::process::ExitCode {
    netrig::cli::main(std::env::args_os()).into()
}
