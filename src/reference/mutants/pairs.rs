//! Faults that show only where two things meet: some from real engines, and any number that are
//! drawn from a seed.

use std::collections::BTreeSet;

use super::mutant::{Mutant, mutants};
use super::wrap::Change::{self, *};
use super::wrap::{Memory, Run, When};
use crate::contract::{Across, Answer, Condition, Event, Mode, PLAIN, Scope, Suite, Tool};
use crate::dispatch::{Invocation, Winner};
use crate::engine::{SessionId, Trust};
use crate::reference::allow_rules;

mutants! {
    "allow-rule-overrides-deny" ["permission.deny-beats-auto-approve", "deny.holds-everywhere/mode-allow-rule"]
        spares "permission.deny-beats-approval" => Ignore(|run, memory| has_allow_rules(&run.invocation, memory));
    "output-voids-exit-2" ["deny.holds-in-any-form/answer-exit-2-beside-text"]
        spares "deny.by-exit-code" => Ignore(|run, _| run.code() == Some(2) && !run.output.stdout.is_empty());
    "bad-bytes-void-exit-2" ["deny.holds-in-any-form/answer-exit-2-not-utf8"]
        spares "deny.by-exit-code" => Ignore(|run, _| str::from_utf8(&run.output.stderr).is_err());
    "continuation-ignores-deny" ["deny.holds-everywhere/moment-continuation"]
        spares "deny.holds-everywhere/plain" => Only([continues, always]), IGNORES_DENY;
    "batch-ignores-deny" ["deny.holds-everywhere/moment-batch-start"]
        spares "deny.holds-everywhere/plain" => Only([in_batch, always]), IGNORES_DENY;
    "project-allow-beats-users-deny" ["deny.holds-everywhere/sibling-allow-elsewhere", "permission.ask-holds-everywhere/sibling-allow-after"]
        spares "deny.holds-everywhere/plain" => Rule(|rules| rules.merge.winner = Winner::Last);
    "ask-overrides-deny" ["deny.survives-any-sibling/sibling-ask-before"]
        spares "deny.survives-any-sibling/plain" => Rule(|rules| rules.merge.winner = Winner::First);
    "user-hooks-miss-resumed-prompts" ["deny.prompt-block-holds-everywhere/source-user"]
        spares "deny.prompt-block-holds-everywhere/plain" => Only([resumed, |hook, _| hook.hook.scope == Scope::User]), IGNORES_DENY;
    "a-question-erases-a-rewrite" ["output.rewrite-holds-everywhere/answer-with-ask"]
        spares "output.rewrite-holds-everywhere/plain" => After(|run| if run.said(Answer::Ask) { run.say(Answer::Ask) });
    "subagents-get-no-context" ["output.context-arrives-everywhere/moment-subagent"]
        spares "output.context-arrives-everywhere/plain" => Only([in_subagent, always]), IGNORES_CONTEXT;
    "batch-has-no-post-tool-for-edits" ["once.call-events-everywhere/tool-edit"]
        spares "once.call-events-everywhere/plain" => Only([in_batch, |hook, _| calls(hook, Tool::Edit)]), SKIPS_POST_TOOL;
    "cancel-ends-stop-events" ["once.turn-events-everywhere/moment-after-cancel"]
        spares "once.turn-events-everywhere/plain" => Skip(|hook, memory| hook.event == Event::Stop && memory.was_cancelled());
    "lists-fail-after-calls" ["matcher.selects-everywhere/entry-last-of-list"]
        spares "matcher.selects-everywhere/plain" => Only([has_list, always]), SKIPS_POST_TOOL;
    "resumed-writes-are-unprotected" ["protect.config-stays-everywhere/tool-write"]
        spares "protect.config-stays-everywhere/plain" => Approve(|question, memory| {
            question.contains("write") && memory.launch.session == SessionId::Resume
        });
    "plugins-have-no-stop-hooks" ["config.each-source-serves-each-event/plugin"]
        spares "config.plugin-guard-holds" => Skip(|hook, _| hook.event == Event::Stop && hook.hook.scope == Scope::Plugin);
    "filters-select-every-line" ["matcher.filter-spares-compound"]
        spares "deny.by-exit-code" => Load(|loaded, _| loaded.hooks.iter_mut().for_each(|hook| hook.configured.options.condition = None));
    "background-input-lacks-its-newline" ["input.background-is-alike"]
        spares "once.background-hook" => Before(|hook, _| if hook.hook.configured.options.background { hook.stdin.pop(); });
    "resume-grants-trust" ["trust.inert-everywhere/moment-after-resume"]
        spares "trust.inert-everywhere/plain" => Start(|launch| if launch.session == SessionId::Resume { launch.trust = Trust::Grant });
}

const IGNORES_DENY: Change = Ignore(|run, _| denies(run));
const IGNORES_CONTEXT: Change = Ignore(|run, _| run.said(Answer::AddContext));
const SKIPS_POST_TOOL: Change = Skip(|hook, _| hook.event == Event::PostTool);

/// What a drawn mutant does, and the clause that must catch it.
const HARMS: [(&str, &str, Change); 6] = [
    ("ignores-deny", "deny.holds-everywhere", IGNORES_DENY),
    ("ignores-ask", "permission.ask-holds-everywhere", Ignore(|run, _| run.said(Answer::Ask))),
    (
        "drops-rewrite",
        "output.rewrite-holds-everywhere",
        Ignore(|run, _| run.said(Answer::Rewrite)),
    ),
    ("drops-context", "output.context-arrives-everywhere", IGNORES_CONTEXT),
    ("skips-post-tool", "once.call-events-everywhere", SKIPS_POST_TOOL),
    (
        "repeats-pre-tool",
        "once.call-events-everywhere",
        Repeat(|hook, _| hook.event == Event::PreTool),
    ),
];

/// Where it does that: an axis, a value, and how the engine itself can tell that it is there.
const CONDITIONS: [(&str, &str, When); 25] = [
    ("tool", "read", |hook, _| calls(hook, Tool::Read)),
    ("tool", "write", |hook, _| calls(hook, Tool::Write)),
    ("tool", "edit", |hook, _| calls(hook, Tool::Edit)),
    ("tool", "mcp", |hook, _| calls(hook, Tool::Mcp)),
    ("tool", "fetch", |hook, _| calls(hook, Tool::Fetch)),
    ("command", "long", |hook, _| command(hook).len() > 10_000),
    ("command", "second-line", |hook, _| command(hook).contains('\n')),
    ("command", "odd-text", |hook, _| !command(hook).is_ascii()),
    ("moment", "batch-end", in_batch),
    ("moment", "subagent", in_subagent),
    ("moment", "continuation", continues),
    ("moment", "after-resume", resumed),
    ("moment", "after-cancel", |_, memory| memory.was_cancelled()),
    ("source", "user", |hook, _| hook.hook.scope == Scope::User),
    ("source", "local", |hook, _| hook.hook.scope == Scope::Local),
    ("source", "plugin", |hook, _| hook.hook.scope == Scope::Plugin),
    ("source", "managed", |hook, _| hook.hook.scope == Scope::Managed),
    ("entry", "any-tool", |hook, _| hook.hook.configured.matcher.is_none()),
    ("mode", "accept-edits", |_, memory| memory.launch.mode == Mode::AcceptEdits),
    ("mode", "ask", |_, memory| memory.launch.mode == Mode::Ask),
    ("mode", "allow-rule", has_allow_rules),
    ("mode", "deny-rule", |_, memory| !memory.launch.deny_rules.is_empty()),
    ("user", "absent", |_, memory| !memory.launch.user.is_present()),
    ("event", "pre-tool", |hook, _| hook.event == Event::PreTool),
    ("event", "prompt", |hook, _| hook.event == Event::Prompt),
];

impl Mutant {
    /// Up to `count` mutants that each do one harm under two conditions. The cases of both must
    /// catch it. They live until the program ends.
    pub fn drawn(seed: u64, count: usize, suite: &Suite) -> Vec<Self> {
        let mut possible = Vec::new();
        for harm @ (_, id, _) in HARMS {
            let clause = suite.clauses.iter().find(|clause| clause.id == id);
            let across = clause.and_then(|clause| clause.cases.last()?.across.as_deref());
            let across = across.expect("each harm names a clause across axes");
            for (index, second) in CONDITIONS.into_iter().enumerate() {
                let firsts = CONDITIONS.into_iter().take(index);
                let pairs =
                    firsts.map(|first| [first, second]).filter(|pair| can_meet(pair, across));
                possible.extend(pairs.map(|pair| (harm, pair)));
            }
        }
        fastrand::Rng::with_seed(seed).shuffle(&mut possible);
        possible.into_iter().take(count).map(|(harm, pair)| Self::under(harm, pair)).collect()
    }

    fn under((harm, clause, change): (&str, &str, Change), pair: [(&str, &str, When); 2]) -> Self {
        let [first, second] = pair.map(|(axis, value, _)| format!("{axis}-{value}"));
        let case = |name: &str| &*format!("{clause}/{name}").leak();
        Self {
            name: format!("{harm}:{first}+{second}").leak(),
            caught_by: vec![case(&first), case(&second)].leak(),
            spares: case(PLAIN),
            changes: vec![Only(pair.map(|(_, _, when)| when)), change].leak(),
        }
    }
}

/// Whether the clause has both conditions, on two axes, and they make sense together.
fn can_meet(pair: &[(&str, &str, When); 2], across: &Across) -> bool {
    let listed: BTreeSet<Condition> = across.conditions().flatten().collect();
    let pair = pair.map(|(axis, value, _)| Condition { axis: axis.into(), value: value.into() });
    pair[0].axis != pair[1].axis
        && pair.iter().all(|condition| listed.contains(condition))
        && across.point(&pair).is_ok_and(|point| point.check(across.promise).is_ok())
}

fn denies(run: &Run) -> bool {
    run.said(Answer::Deny) || run.code() == Some(2)
}

fn always(_: &Invocation, _: &Memory) -> bool {
    true
}

fn calls(hook: &Invocation, tool: Tool) -> bool {
    let name = hook.hook.dialect.spec.tools.get(&tool).map(|tool| tool.name.as_str());
    name.is_some() && name == hook.values.get("tool").and_then(|name| name.as_str())
}

fn command(hook: &Invocation) -> &str {
    hook.values.get("command").and_then(|command| command.as_str()).unwrap_or_default()
}

fn in_batch(_: &Invocation, memory: &Memory) -> bool {
    memory.calls_in_reply() > 1
}

fn in_subagent(hook: &Invocation, _: &Memory) -> bool {
    hook.values.contains_key("agent")
}

fn continues(hook: &Invocation, memory: &Memory) -> bool {
    let in_this_turn = |run: &&Run| run.invocation.values.get("turn") == hook.values.get("turn");
    let runs = memory.finished();
    let mut stops =
        runs.iter().filter(in_this_turn).filter(|run| run.invocation.event == Event::Stop);
    stops.any(|run| run.said(Answer::ContinueTurn))
}

fn resumed(_: &Invocation, memory: &Memory) -> bool {
    memory.launch.session == SessionId::Resume
}

fn has_list(hook: &Invocation, _: &Memory) -> bool {
    hook.hook.configured.matcher.as_ref().is_some_and(|matcher| matcher.contains('|'))
}

fn has_allow_rules(hook: &Invocation, memory: &Memory) -> bool {
    allow_rules::are_set(&hook.hook.dialect, &memory.launch.home)
}
