//! Derives what a case needs from what it uses, and binds its hooks to a dialect's events.

use std::collections::{BTreeMap, BTreeSet};

use super::script::{commands, goes_on_after_deny, two_answers};
use super::settings::Scripts;
use super::{assumed_features, config_needs, fixtures, loop_share, test_needs, tool_limits};
use crate::contract::{
    Answer, Capability, Case, Check, Expectation, Feature, Hook, HookCheck, Interruption,
    Intervention, Mode, Restart, Scope, ScriptedCall, Spelling, Surface, TestCheck, Tool,
};
use crate::dialect::{Dialect, EventSpec, Layout, Reach};
use crate::engine::Description;

/// Commands of a script which show that it is about a hook as a process, not about its answer.
const PROCESS_WORDS: [&str; 12] = [
    "edited",
    "exit",
    "exit_2",
    "exec",
    "kill",
    "linger",
    "raw",
    "unread",
    "env",
    "log",
    "over_lines",
    "in_pieces",
];

/// Commands that take an answer apart.
const JSON_WORDS: [&str; 4] = ["edited", "with_extra_field", "over_lines", "in_pieces"];

/// Why a case cannot be played on an engine.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unsupported(pub(super) String);

/// A hook in one vendor's spelling.
#[derive(Debug, Clone)]
pub(crate) struct Binding {
    pub dialect: Dialect,
    pub event: String,
    pub matcher: Option<String>,
}

/// Each hook's binding, by label. An optional hook that the dialect lacks has none.
pub(crate) type Bindings = BTreeMap<String, Binding>;

pub(super) fn require(offered: bool, what: &str) -> Result<(), Unsupported> {
    offered.then_some(()).ok_or_else(|| lacks(what))
}

fn lacks(what: &str) -> Unsupported {
    Unsupported(format!("the engine does not offer {what}"))
}

/// Where a plugin starts the scripts, a verdict on that would be one on the plugin.
fn require_commands(dialect: &Dialect, what: &str) -> Result<(), Unsupported> {
    let plugin = dialect.spec.config.layout == Layout::Plugin;
    require(!plugin, &format!("command hooks, so a plugin and not the engine would decide {what}"))
}

pub(crate) fn bind(
    case: &Case,
    engine: &Description,
    scripts: &Scripts,
) -> Result<Bindings, Unsupported> {
    if let Some(twin) = case.twin_case() {
        bind(&twin, engine, scripts)?;
    }
    let (needs, is_dispatcher) = (features(case, engine), engine.surface == Surface::Dispatcher);
    if is_dispatcher {
        let typed = needs.iter().copied().chain(case.commands()).collect();
        loop_share::check(case, &typed, &engine.dialect, scripts)?;
    }
    require_typed_commands(case, engine)?;
    if let Some(why) = needs.into_iter().find_map(|feature| engine.lack(feature)) {
        return Err(Unsupported(why));
    }
    let mut bindings = Bindings::new();
    if case.user_project.is_some() {
        test_needs::check(case, engine)?;
        // Its hooks are the user's own, in whatever form the engine takes them.
        return Ok(bindings);
    }
    assumed_features::check(case, engine, scripts)?;
    config_needs::check(case, engine)?;
    tool_limits::check(case, &engine.dialect)?;
    for hook in &case.hooks {
        let dialect = match &hook.dialect {
            Some(name) => foreign(name, &engine.dialect)?,
            None => engine.dialect.clone(),
        };
        if hook.optional && dialect.spec.events_for(hook.on, hook.tool).next().is_none() {
            continue;
        }
        let id = hook.id();
        let checks: Vec<&HookCheck> =
            hook_checks(case).filter(|c| c.hook == id || c.hook == "*").collect();
        let script = scripts.get(&hook.script).map(String::as_str).unwrap_or_default();
        let words = commands(script);
        let binding = bind_hook(hook, dialect, &words, &checks)?;
        if words.contains("deny") && case.placeholders().contains("reason") {
            require_reason(hook, &binding)?;
        }
        let event = &binding.dialect.spec.events[&binding.event];
        require(
            !(event.never_runs && config_needs::rests_on(case, hook)),
            &format!("a {} hook that runs, which the control needs", hook.on),
        )?;
        require(
            !(goes_on_after_deny(script) && is_shell_line(event, Answer::Deny)),
            "a deny that leaves its hook running",
        )?;
        bindings.insert(hook.label(), binding);
    }
    check_dialect(case, &engine.dialect, scripts)?;
    config_needs::check_files(case, &bindings)?;
    if is_dispatcher {
        loop_share::check_bindings(case, &bindings)?;
    }
    Ok(bindings)
}

/// Requires the feature and the spelling of each `{command:FEATURE}`.
fn require_typed_commands(case: &Case, engine: &Description) -> Result<(), Unsupported> {
    for feature in case.commands() {
        if let Some(why) = engine.lack(feature) {
            return Err(Unsupported(why));
        }
        let spelt = engine.dialect.spec.commands.contains_key(&feature);
        require(spelt, &format!("a command for {}", feature.entry().phrase))?;
    }
    Ok(())
}

/// Where a deny has no place for a reason, the engine never gets the one that a check looks for.
fn require_reason(hook: &Hook, binding: &Binding) -> Result<(), Unsupported> {
    let form = binding.dialect.spec.events[&binding.event].answers.get(&Answer::Deny);
    let bare = form.is_some_and(|form| form.is_object() && !form.to_string().contains("{text}"));
    require(!bare, &format!("a reason in a deny to the {} event", hook.on))
}

/// Such an answer is given by what the hook does, as by its exit code, and not by what it prints.
fn is_shell_line(event: &EventSpec, answer: Answer) -> bool {
    event.answers.get(&answer).is_some_and(|form| form.is_string())
}

fn foreign(name: &str, own: &Dialect) -> Result<Dialect, Unsupported> {
    let dialect = Dialect::builtin(name).map_err(|error| Unsupported(error.to_string()))?;
    let file = &dialect.spec.config.project;
    match *file == own.spec.config.project {
        true => Err(Unsupported(format!("`{file}` is the engine's own file, not a foreign one"))),
        false => Ok(dialect),
    }
}

fn hook_checks(case: &Case) -> impl Iterator<Item = &HookCheck> {
    case.checks().filter_map(|check| match check {
        Check::Hook(hook) => Some(hook),
        _ => None,
    })
}

fn bind_hook(
    hook: &Hook,
    dialect: Dialect,
    words: &BTreeSet<String>,
    checks: &[&HookCheck],
) -> Result<Binding, Unsupported> {
    let spec = &dialect.spec;
    let tool = hook.tool.map(|tool| dialect.seen_as(tool));
    let about_process = |check: &&HookCheck| {
        check.variable.is_some()
            || check.documented.is_some()
            || check.field.as_deref() == Some("pwd")
    };
    if PROCESS_WORDS.iter().any(|word| words.contains(*word))
        || checks.iter().any(about_process)
        || hook.spelling != Spelling::Absolute
    {
        require_commands(&dialect, "how a hook is started, read and ended")?;
    }
    // An answer that is a line of shell has no JSON to add a field to.
    let edits_answer =
        words.iter().any(|word| JSON_WORDS.contains(&word.as_str()) || two_answers(word).is_some());
    if hook.matcher.is_some() {
        require_commands(&dialect, "what a matcher selects")?;
        require(spec.config.matcher.is_some(), "matchers")?;
    }
    require(
        spec.config.timeout.is_some() || (hook.timeout.is_none() && !hook.malformed),
        "hook timeouts",
    )?;
    require(dialect.has_json_config() || !hook.malformed, "a JSON hook config")?;
    require(spec.config.fail_closed.is_some() || !hook.fail_closed, "a fail-closed option")?;
    require(spec.config.path(hook.scope).is_some(), hook.scope.phrase())?;

    let gap = |event: &EventSpec| {
        let uses = |answer: &Answer| {
            *answer != Answer::Abstain && words.contains(answer.function().as_str())
        };
        if let Some(answer) =
            Answer::ALL.into_iter().filter(uses).find(|a| !event.answers.contains_key(a))
        {
            // A plugin could do nearly anything through the engine's other APIs.
            let how = match spec.config.layout {
                Layout::Plugin => " through that event's own handler",
                _ => "",
            };
            return Some(format!("the answer `{answer}` to the {} event{how}", hook.on));
        }
        let has_json = event.answers.values().any(|form| form.is_object())
            && !Answer::ALL.into_iter().filter(uses).any(|answer| is_shell_line(event, answer));
        if edits_answer && !has_json {
            return Some(format!("answers in JSON to the {} event", hook.on));
        }
        if words.contains("exit_2") && !event.exit_2 {
            return Some(format!("a meaning for exit code 2 on the {} event", hook.on));
        }
        let mut fields = checks.iter().filter_map(|check| check.field.as_deref());
        let field = fields.find(|field| !dialect.carries(event, field))?;
        Some(format!("`{field}` in the {} event's payload", hook.on))
    };
    let candidates = || spec.events_for(hook.on, tool);
    let Some((name, event)) = candidates().find(|(_, event)| gap(event).is_none()) else {
        let gap = candidates().find_map(|(_, event)| gap(event));
        let what = format!("a {} event", hook.on);
        return Err(match (gap, spec.undriven.get(&hook.on)) {
            (None, Some(why)) => Unsupported(format!("hookproof cannot drive {what} here: {why}")),
            (gap, _) => lacks(&gap.unwrap_or(what)),
        });
    };
    let matcher = match (&hook.matcher, tool) {
        (Some(matcher), _) => Some(match &spec.config.regex_prefix {
            Some(prefix) if is_regex(matcher) => format!("{prefix}{matcher}"),
            _ => matcher.clone(),
        }),
        (None, Some(tool)) if event.tools.is_empty() => {
            let named =
                spec.tools.get(&tool).ok_or_else(|| lacks(&format!("hooks on a {tool} tool")))?;
            Some(named.name.clone())
        }
        (None, _) => None,
    };
    Ok(Binding { event: name.to_owned(), matcher, dialect: dialect.clone() })
}

fn is_regex(matcher: &str) -> bool {
    ["|", "(", ".*", "{mcp-server-pattern}"].iter().any(|sign| matcher.contains(sign))
}

fn check_dialect(case: &Case, dialect: &Dialect, scripts: &Scripts) -> Result<(), Unsupported> {
    let spec = &dialect.spec;
    let names = case.placeholders();
    // A plugin's hook is spelt with the plugin's own variable.
    let mut others = case.hooks.iter().filter(|hook| hook.scope != Scope::Plugin);
    if others.any(|hook| hook.spelling == Spelling::Variable) || names.contains("project-variable")
    {
        require(!spec.variables.project.is_empty(), "a variable for the project root")?;
    }
    require(spec.config.user.is_some() || !names.contains("user-config"), "user-level hooks")?;
    let sets = |hook: &Hook| {
        scripts.get(&hook.script).is_some_and(|s| commands(s).contains("set_variable"))
    };
    if case.hooks.iter().any(sets) {
        let (reach, who) = match hook_checks(case).any(|check| check.variable.is_some()) {
            true => (Reach::Hooks, "later hooks"),
            false => (Reach::Shell, "the shell tool"),
        };
        require(spec.variables.reach == Some(reach), &format!("session variables to {who}"))?;
    }
    match case.project.as_deref().and_then(fixtures::vendor_file) {
        Some(file) => require(file == spec.config.project, &format!("hooks in `{file}`")),
        None => Ok(()),
    }
}

fn features(case: &Case, engine: &Description) -> BTreeSet<Capability> {
    let mut needs: BTreeSet<Capability> = case.needs.iter().copied().collect();
    let calls = case.turns.iter().flat_map(|turn| turn.all_calls());
    // For a user's test, `test_needs` looks at the calls.
    let calls = calls.filter(|_| case.user_project.is_none());
    needs.extend(calls.filter_map(|call| call.tool().feature()));
    let mut interventions = case.turns.iter().flat_map(|turn| turn.interventions());
    let steers = interventions.any(|what| matches!(what, Intervention::Steer(_)));
    needs.extend(Capability::named("steer").filter(|_| steers));
    needs.extend(Capability::named("refusal-words").filter(|_| case.user.says.is_some()));
    let mut need =
        |when: bool, feature: Feature| needs.extend(when.then(|| Capability::from(feature)));
    let asks = case.mode == Mode::Ask && !case.user.absent;
    // A question that is forbidden, or only one way to pass, needs no engine that can ask.
    let mut demanded =
        case.control.iter().chain(&case.expect).chain(case.values.values().flatten());
    need(asks || demanded.any(demands_a_question), Feature::Approvals);
    let mut all =
        [&case.control, &case.ready, &case.expect].into_iter().chain(case.values.values());
    need(all.any(|checks| checks.iter().any(rests_on_notices)), Feature::Notices);
    need(case.mode == Mode::AcceptEdits, Feature::AcceptEdits);
    need(case.user.absent, Feature::Unattended);
    need(!case.user.edits.is_empty(), Feature::EditedApprovals);
    need(!case.deny_rules.is_empty(), Feature::DenyRules);
    need(case.untrusted, Feature::Trust);
    need(case.session_id.is_some(), Feature::AssignedSession);
    need(!case.hook_dirs.is_empty(), Feature::HookDirs);
    for (index, turn) in case.turns.iter().enumerate() {
        need(turn.restart == Some(Restart::Resume), Feature::Resume);
        // An engine that exits after each prompt takes the next by resuming.
        let follows = index > 0 && turn.restart.is_none();
        need(follows && !engine.has(Feature::Resume), Feature::LongSession);
        for call in turn.all_calls() {
            need(
                matches!(call, ScriptedCall::Shell(call) if call.dir.is_some()),
                Feature::CallFolder,
            );
            need(matches!(call, ScriptedCall::Edit(call) if call.relative), Feature::RelativePaths);
            need(
                matches!(call, ScriptedCall::Write(call) if call.relative),
                Feature::RelativePaths,
            );
        }
        for what in turn.interventions() {
            if let Intervention::Interrupt(what) = what {
                need(what.interrupt == Interruption::Cancel, Feature::Cancel);
                need(what.interrupt == Interruption::Terminate, Feature::Terminate);
            }
        }
    }
    needs
}

/// Whether a check says nothing without notices. One of `any` can also hold by what a call does.
fn rests_on_notices(check: &Check) -> bool {
    match check {
        Check::Any(any) if any.any.iter().any(|one| one.file().is_some()) => false,
        other => other.with_nested().iter().any(|one| matches!(one, Check::UserSaw(_))),
    }
}

pub(super) fn demands_a_question(check: &Check) -> bool {
    matches!(check, Check::UserAsked(_) | Check::Test(TestCheck { test: Expectation::Asked }))
}

/// Whether the case has the model call this tool.
pub(super) fn calls(case: &Case, tool: Tool) -> bool {
    case.turns.iter().flat_map(|turn| turn.all_calls()).any(|call| call.tool() == tool)
}
