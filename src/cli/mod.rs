//! The command line: one file per subcommand, and the only code that prints or exits.

use std::process::ExitCode;

/// The binary's entry point. It is no part of the library's API.
#[doc(hidden)]
pub fn cli_main() -> ExitCode {
    ExitCode::from(2)
}
