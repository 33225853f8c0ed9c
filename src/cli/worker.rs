//! The hidden subcommands in which a real agent's case, or a user's test, is played.

use std::io::{Read, Write};

use super::Exit;
use crate::run::worker::Job;

pub(super) fn main() -> anyhow::Result<Exit> {
    let mut job = Vec::new();
    std::io::stdin().read_to_end(&mut job)?;
    let answer = serde_json::from_slice::<Job>(&job)?.serve()?;
    let mut stdout = std::io::stdout();
    stdout.write_all(&answer)?;
    stdout.flush()?;
    Ok(Exit::Success)
}

pub(super) fn serve_trials() -> anyhow::Result<Exit> {
    crate::guard::worker::serve(std::io::stdin().lock(), std::io::stdout().lock())?;
    Ok(Exit::Success)
}
