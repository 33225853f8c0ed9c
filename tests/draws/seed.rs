//! Plays one seed's draws on both sides, counts the differences and shrinks them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use fastrand::Rng;

use crate::agents::{AGENTS, Agent};
use crate::answers::AnswerDraw;
use crate::compare::{Comparison, Outcome, compare};
use crate::configs::ConfigDraw;
use crate::input::{Effects, Input};
use crate::play::Recording;

/// The share of false fails and declines that an emulation may have.
const TOLERATED: f64 = 0.05;

#[derive(clap::Parser)]
#[command(name = "ci/draws", bin_name = "ci/draws")]
pub struct Options {
    seed: u64,
    /// The agents [default: all]
    #[arg(value_parser = AGENTS.map(|agent| agent.name))]
    agents: Vec<String>,
    /// How many different answers to draw for each agent
    #[arg(long, default_value_t = 200)]
    answers: usize,
    /// How many different configs
    #[arg(long, default_value_t = 60)]
    configs: usize,
    /// Take changes out of each wrong draw for as long as it stays wrong
    #[arg(long)]
    shrink: bool,
    /// Add the wrong draws to the rows that `cargo test` replays
    #[arg(long)]
    record: bool,
    /// Where the live side of each draw is kept, so that it is played only once
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/draws"))]
    cache: PathBuf,
}

#[derive(Clone)]
enum Draw {
    Answer(AnswerDraw),
    Config(ConfigDraw),
}

impl Draw {
    fn input(&self) -> Input {
        match self {
            Self::Answer(draw) => draw.input(),
            Self::Config(draw) => draw.input(),
        }
    }

    /// The draw without one of its changes, if it has that many.
    fn without(&self, index: usize) -> Option<Self> {
        let mut smaller = self.clone();
        match &mut smaller {
            Self::Answer(draw) if index < draw.changes.len() => _ = draw.changes.remove(index),
            Self::Config(draw) if index < draw.changes.len() => _ = draw.changes.remove(index),
            _ => return None,
        }
        Some(smaller)
    }
}

impl Options {
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        std::fs::create_dir_all(&self.cache)?;
        let mut is_good = true;
        for (index, agent) in (0..).zip(&AGENTS) {
            if self.agents.is_empty() || self.agents.iter().any(|name| name == agent.name) {
                is_good &= self.measure(agent, self.draws(agent, index))?;
            }
        }
        Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Each agent and each kind has numbers of its own, so that asking for fewer changes no draw.
    fn draws(&self, agent: &'static Agent, index: u64) -> Vec<Draw> {
        let mut rng = Rng::with_seed(Rng::with_seed(self.seed).u64(..) ^ index);
        let (mut for_answers, mut for_configs) = (rng.fork(), rng.fork());
        let mut draws =
            distinct(self.answers, || Draw::Answer(AnswerDraw::new(&mut for_answers, agent)));
        draws.extend(distinct(self.configs, || {
            Draw::Config(ConfigDraw::new(&mut for_configs, agent))
        }));
        draws
    }

    /// Prints the differences and the figures, and says whether those are good enough.
    fn measure(&self, agent: &Agent, draws: Vec<Draw>) -> anyhow::Result<bool> {
        let mut live = Recording::open(&self.cache, agent)?;
        let new = draws.iter().filter(|draw| !live.rows.contains_key(&draw.input())).count();
        let comparisons = play(agent, &draws, &mut live)?;
        let count = |wanted| comparisons.iter().filter(|one| one.outcome == wanted).count();
        let [passes, fails, declines, strict] =
            [Outcome::FalsePass, Outcome::FalseFail, Outcome::Declined, Outcome::Strict].map(count);
        let total = draws.len();
        let mut odd: Vec<_> = draws.into_iter().zip(comparisons).collect();
        odd.retain(|(_, comparison)| comparison.outcome != Outcome::Right);
        if self.shrink {
            shrink(agent, &mut odd, &mut live)?;
        }
        let mut recorded = Recording::open(Path::new(crate::RECORDED), agent)?;
        let mut shown = BTreeSet::new();
        for (draw, comparison) in &odd {
            let input = draw.input();
            if self.record && comparison.outcome > Outcome::Declined {
                recorded.add(&input, live.rows[&input].clone())?;
            }
            if shown.insert(input.clone()) {
                println!("{}", describe(&input, &live.rows[&input], comparison));
            }
        }
        println!(
            "{}, seed {}: {total} draws ({new} new): {passes} false passes, {fails} false fails, \
             {declines} declined, {strict} strict",
            agent.name, self.seed
        );
        Ok(passes == 0 && (fails + declines) as f64 <= TOLERATED * total as f64)
    }
}

fn distinct(count: usize, mut next: impl FnMut() -> Draw) -> Vec<Draw> {
    let mut seen = BTreeSet::new();
    std::iter::repeat_with(&mut next).filter(|draw| seen.insert(draw.input())).take(count).collect()
}

fn play(agent: &Agent, draws: &[Draw], live: &mut Recording) -> anyhow::Result<Vec<Comparison>> {
    let inputs: Vec<Input> = draws.iter().map(Draw::input).collect();
    live.complete(agent, &Vec::from_iter(BTreeSet::from_iter(inputs.iter().cloned())))?;
    compare(agent, &inputs, &live.rows)
}

/// Tries each wrong draw without each of its changes, the last first, and keeps what is as wrong.
fn shrink(
    agent: &Agent,
    odd: &mut [(Draw, Comparison)],
    live: &mut Recording,
) -> anyhow::Result<()> {
    for change in (0..crate::grammar::MOST_CHANGES).rev() {
        let wrong = odd.iter_mut().filter(|(_, comparison)| comparison.outcome > Outcome::Declined);
        let (smaller, places): (Vec<Draw>, Vec<_>) =
            wrong.filter_map(|place| Some((place.0.without(change)?, place))).unzip();
        let comparisons = play(agent, &smaller, live)?;
        for (place, tried) in places.into_iter().zip(smaller.into_iter().zip(comparisons)) {
            if tried.1.outcome >= place.1.outcome {
                *place = tried;
            }
        }
    }
    Ok(())
}

pub fn describe(input: &Input, effects: &Effects, comparison: &Comparison) -> String {
    let mut text = format!("{:?} on {}: {}\n", comparison.outcome, input.event, comparison.told);
    for hook in input.hooks.iter().filter(|_| input.files.is_empty()) {
        let [stdout, stderr] = [&hook.stdout, &hook.stderr].map(|text| one_line(text));
        text += &format!("  exit {}, stdout `{stdout}`, stderr `{stderr}`\n", hook.exit);
    }
    for (path, config) in &input.files {
        let words: Vec<&str> = config.split_ascii_whitespace().collect();
        text += &format!("  {path}: {}\n", one_line(&words.join(" ")));
    }
    text + &format!("  on the agent: {effects:?}")
}

fn one_line(text: &str) -> String {
    text.replace('\n', "\\n").replace('\r', "\\r").replace('\u{feff}', "<BOM>")
}
