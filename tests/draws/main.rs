//! Holds the emulations against their agents, on answers and configs that are drawn at random.
//!
//! As a test, this replays the rows in `recorded/`, and needs no agent. `ci/draws` starts it with
//! the argument `draw`, to play a seed on the real agents. It also compares the payloads in
//! `payloads/`, which `ci/payloads` records. See docs/emulations.md.

mod agents;
mod answers;
mod claims;
mod compare;
mod configs;
mod grammar;
mod input;
mod payloads;
mod play;
mod scenes;
mod seed;
mod sessions;
mod stage;

use std::path::Path;
use std::process::ExitCode;

use agents::{AGENTS, Agent};
use clap::Parser;
use compare::{Outcome, compare};
use libtest_mimic::{Arguments, Trial};
use play::Recording;

const RECORDED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/draws/recorded");

fn main() -> anyhow::Result<ExitCode> {
    let arguments = std::env::args().skip(1);
    match std::env::args().nth(1).as_deref() {
        Some("draw") => return seed::Options::parse_from(arguments).run(),
        Some("record-payloads") => return payloads::Options::parse_from(arguments).run(),
        _ => {}
    }
    let of_payloads = AGENTS.iter().map(|agent| {
        let name = format!("payloads_are_those_recorded::{}", agent.name);
        Trial::test(name, move || Ok(payloads::compare(agent)?))
    });
    let trials = AGENTS.iter().map(|agent| {
        let name = format!("no_recorded_row_gets_a_wrong_verdict::{}", agent.name);
        Trial::test(name, move || Ok(replay(agent)?))
    });
    Ok(libtest_mimic::run(&Arguments::from_args(), trials.chain(of_payloads).collect()).exit_code())
}

fn replay(agent: &Agent) -> anyhow::Result<()> {
    let rows = Recording::open(Path::new(RECORDED), agent)?.rows;
    anyhow::ensure!(!rows.is_empty(), "this version has no rows; run `ci/draws --record`");
    let inputs: Vec<_> = rows.keys().cloned().collect();
    let mut wrong = Vec::new();
    for (input, comparison) in inputs.iter().zip(compare(agent, &inputs, &rows)?) {
        if comparison.outcome > Outcome::Declined {
            wrong.push(seed::describe(input, &rows[input], &comparison));
        }
    }
    anyhow::ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
