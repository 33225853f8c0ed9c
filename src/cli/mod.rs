//! The command line: one file per subcommand, and the only code that prints or exits.

mod diff;
mod doctor;
mod engine_choice;
mod engines;
mod explain;
mod format;
mod init;
mod inputs;
mod install;
mod list;
mod mutants;
mod named_files;
mod output;
mod play;
mod playing;
mod progress;
mod record;
mod report;
mod run;
mod runbook;
mod runtime;
mod selection;
mod test;
#[cfg(test)]
mod tests;
mod try_out;
mod verbose;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};

use crate::report::style::{BAD, NOTICE, paint};
use crate::report::text;
use crate::run::workers;

const EXAMPLES: &str = "\
Examples:
  hookproof run                                 Check the reference engine
  hookproof engines install codex               Install an agent from its public package
  hookproof run core --engine codex             Check the real agent, with no key or network
  hookproof run --engine codex --baseline codex.toml --bless
                                                Record what it does today
  hookproof explain deny.blocks-shell           Read one clause and its cases
  hookproof test                                Test your own project's hooks
  hookproof try --shell 'git push -f'           See what they make of one action

Exit codes:
  0  all as expected
  1  a failure, or a difference from the baseline
  2  bad usage or input
  3  no failure, but something could not be judged";

/// The conformance suite for coding agents' hooks
#[derive(Parser)]
#[command(name = "hookproof", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each step on stderr; twice, also all traffic with the agent and the model
    #[arg(long, short, global = true, action = clap::ArgAction::Count, display_order = 900)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Check an engine against the contract
    Run(run::Args),
    /// Show what a clause means and how it is checked
    Explain(explain::Args),
    /// Prove that every clause can fail, on engines that are broken on purpose
    Mutants(mutants::Args),
    #[command(name = workers::SUBCOMMAND, hide = true)]
    Worker,
    #[command(hide = true)]
    Play(play::Args),
    /// Write a checklist for an agent that a person runs, and judge what they did
    Runbook(runbook::Args),
    /// Find the mistakes in a project's hook configs, running nothing
    Doctor(doctor::Args),
    /// Write a hookproof.toml with a test for each of a project's hooks
    Init(init::Args),
    /// Test a project's own hooks
    Test(test::Args),
    /// Play one action, and show what each of a project's hooks gets and says
    Try(Box<try_out::Args>),
    /// List the clauses of the contract
    List(list::Args),
    /// List the agents that can run here, or install them
    Engines(engines::Args),
    /// Merge result files, and write them in any format
    Report(report::Args),
    /// Show what changed between two result files
    Diff(diff::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  hookproof completions zsh > ~/.zfunc/_hookproof")]
    Completions { shell: clap_complete::Shell },
}

/// The exit codes that scripts rely on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// All as expected.
    Success = 0,
    /// A failure, or a difference from the baseline.
    Failure = 1,
    /// Bad usage or input.
    Usage = 2,
    /// No failure, but something could not be judged.
    Unjudged = 3,
}

/// The binary's entry point. It is no part of the library's API.
#[doc(hidden)]
pub fn cli_main() -> ExitCode {
    if let Err(cause) = workers::stand_in_for_shell() {
        error(&format!("cannot start the shell: {cause}"));
        return ExitCode::from(127);
    }
    match workers::stand_in_for_mcp_server() {
        Ok(false) => {}
        Ok(true) => return ExitCode::SUCCESS,
        Err(cause) => {
            error(&format!("the stand-in MCP server failed: {cause}"));
            return ExitCode::FAILURE;
        }
    }
    let cli = Cli::parse();
    verbose::start(cli.verbose);
    let outcome = match cli.command {
        Command::Run(args) => run::main(args),
        Command::Explain(args) => explain::main(args),
        Command::Mutants(args) => mutants::main(args),
        Command::Worker => serve_jobs(),
        Command::Play(args) => play::main(args),
        Command::Runbook(args) => runbook::main(args),
        Command::Doctor(args) => doctor::main(args),
        Command::Init(args) => init::main(args),
        Command::Test(args) => test::main(args, cli.verbose > 0),
        Command::Try(args) => try_out::main(*args),
        Command::List(args) => list::main(args),
        Command::Engines(args) => engines::main(args),
        Command::Report(args) => report::main(args),
        Command::Diff(args) => diff::main(args),
        Command::Completions { shell } => completions(shell),
    };
    let exit = outcome.unwrap_or_else(|cause| {
        error(&format!("{cause:#}"));
        Exit::Usage
    });
    ExitCode::from(exit as u8)
}

fn serve_jobs() -> anyhow::Result<Exit> {
    workers::serve(std::io::stdin().lock(), std::io::stdout().lock())?;
    Ok(Exit::Success)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    // The generator panics if a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hookproof", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}

/// Writes to stdout, dropping colour where it is unwanted. Unlike `print!` it never panics.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Writes to stderr, dropping colour where it is unwanted.
pub(crate) fn eprint(text: &str) {
    // With stderr closed there is nowhere left to complain.
    let _ = anstream::stderr().lock().write_all(text.as_bytes());
}

/// Prints `error: MESSAGE` on stderr.
pub(crate) fn error(message: &str) {
    eprint(&format!("{}: {}\n", paint(BAD, "error"), text::for_log(message)));
}

/// Prints `warning: MESSAGE` on stderr.
pub(crate) fn warn(message: &str) {
    eprint(&format!("{}: {}\n", paint(NOTICE, "warning"), text::for_log(message)));
}
