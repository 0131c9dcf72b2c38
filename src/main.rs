//! Arguments in, exit code out.

fn main() -> std::process::ExitCode {
    dvlens::cli::main()
}
