//! The `offramp` command.

fn main() {
    offramp::cli::main()
}
