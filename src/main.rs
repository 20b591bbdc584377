fn main() -> std::process::ExitCode {
    batonlog::main()
}
