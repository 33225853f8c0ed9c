//! References that are as sound as the default, and between them give every value of each `varies`
//! clause.

use std::sync::Arc;

use crate::contract::Event;
use crate::dialect::Dialect;
use crate::dispatch::{
    Closes, Duplicates, Exit, FileRule, Meaning, Names, Order, Prints, ProblemKind, Row, Rules,
};
use crate::reference::config::Reload;
use crate::reference::engine::Reference;
use crate::reference::protect::{Protected, Writer};
use crate::reference::rules::AgentRules;
use crate::reference::trust::TrustCovers;
use crate::sandbox::process::Kills;

pub(crate) fn variants(dialect: &Dialect) -> Vec<Reference> {
    let mut all = vec![Reference::new(dialect.clone())];
    for change in [fail_closed, run_otherwise, load_otherwise, answer_otherwise] {
        let mut variant = Reference::new(dialect.clone());
        change(Arc::make_mut(&mut variant.rules), Arc::make_mut(&mut variant.agent));
        all.push(variant);
    }
    all
}

/// Every failure of a guard denies its call, except for plain text.
fn fail_closed(rules: &mut Rules, agent: &mut AgentRules) {
    for Row { prints, closes, .. } in &mut rules.outcomes.rows {
        *closes = if *prints == Some(Prints::Text) { Closes::OnRequest } else { Closes::Guards };
    }
    let on_prompt = Row { exit: vec![Exit::Error], on: vec![Event::Prompt], ..Row::default() };
    let last = rules.outcomes.rows.len() - 1;
    rules.outcomes.rows.insert(last, Row { closes: Closes::WithText, ..on_prompt });
    agent.turn.after_failed_call = vec![Event::PostTool];
}

fn run_otherwise(rules: &mut Rules, agent: &mut AgentRules) {
    rules.order = Order::Sequential;
    rules.load.duplicates = Duplicates::AllRun;
    rules.matching.wildcards.clear();
    rules.matching.refuses_star = true;
    rules.matching.ignored_on = vec![Event::Prompt];
    rules.matching.anchors = true;
    rules.matching.ignores_case = true;
    rules.run.kills = Kills::Group;
    agent.host.exposes_provider_key = true;
    agent.gate.allow_lifts.clear();
    agent.gate.protect.files = [Protected::Config, Protected::Scripts].into();
    agent.gate.protect.against = [Writer::EditTools].into();
    agent.turn.after_failed_call = vec![Event::PostTool, Event::ToolFailure];
}

fn load_otherwise(rules: &mut Rules, agent: &mut AgentRules) {
    let foreign = Dialect::builtin(Reference::DIALECTS[1]).expect("this dialect is built in");
    rules.load.files.push(FileRule { dialect: Some(foreign), ..FileRule::default() });
    rules.load.drops_file_on.insert(ProblemKind::Comment);
    rules.matching.names = Names::OnlyWithCommas;
    // Unlike in `fail_closed`, a hook that prints nothing still abstains.
    rules.outcomes.rows.last_mut().expect("the table has rows").closes = Closes::Guards;
    agent.config.reload = Reload::Never;
    agent.config.trust_covers = TrustCovers::Scripts;
    agent.turn.after_failed_call = Vec::new();
}

fn answer_otherwise(rules: &mut Rules, agent: &mut AgentRules) {
    let on = vec![Event::SessionStart, Event::Prompt];
    let plain = Row {
        exit: vec![Exit::Success],
        on,
        prints: Some(Prints::Text),
        means: Meaning::Context,
        ..Row::default()
    };
    rules.outcomes.rows.insert(0, plain);
    agent.events.resolves_paths = true;
    agent.gate.runs_after_halt = true;
    agent.gate.rewrite_drops_arguments = true;
    agent.turn.denial_replaces_result = true;
    agent.turn.after_cancel = Vec::new();
}
