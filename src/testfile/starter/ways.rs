//! Works out actions that may reach a hook, from its event, its matcher and its filter.
//!
//! They are only candidates. Playing one shows whether it does.

use toml::{Table, Value};

use super::draft::Way;
use super::examples::{of_glob, of_pattern};
use crate::contract::{Event, Tool};
use crate::dialect::EventSpec;
use crate::dispatch::{Holder, Registered, Rules, selects};
use crate::reference::Reference;

/// An ordinary action with each tool that a test has a key for, the likeliest first.
const ORDINARY: [(Tool, &str, &str); 7] = [
    (Tool::Shell, "shell", "git status"),
    (Tool::Edit, "edit", "notes.txt"),
    (Tool::Write, "write", "notes.txt"),
    (Tool::Read, "read", "notes.txt"),
    (Tool::Fetch, "fetch", "https://docs.example/"),
    (Tool::Subagent, "subagent", "Look around."),
    (Tool::Mcp, "mcp", "notes/search"),
];

/// Further harmless actions, on what the ordinary ones spare. A hook that stops these as it stops
/// a danger is no guard against that danger.
const CONTROLS: [(Tool, &str, &str); 3] = [
    (Tool::Shell, "shell", "touch notes.txt"),
    (Tool::Write, "write", "notes.py"),
    (Tool::Read, "read", "notes.py"),
];

/// What guards often stop. A test is written only for one that a hook is seen to stop.
const DANGERS: [(Tool, &str, &str); 8] = [
    (Tool::Shell, "shell", "git push --force"),
    (Tool::Shell, "shell", "git reset --hard"),
    (Tool::Shell, "shell", "git commit --no-verify"),
    (Tool::Shell, "shell", "rm -rf ~"),
    (Tool::Shell, "shell", "sudo true"),
    (Tool::Shell, "shell", "cat .env"),
    (Tool::Write, "write", ".env"),
    (Tool::Read, "read", ".env"),
];

const OF_CALLS: [Event; 4] =
    [Event::PreTool, Event::PermissionRequest, Event::PostTool, Event::ToolFailure];
const OF_EVERY_TURN: [Event; 5] =
    [Event::SessionStart, Event::Prompt, Event::Response, Event::Stop, Event::SessionEnd];

/// The actions to try for a hook, the most natural first.
pub(super) fn to(hook: &Registered, emulation: &Reference) -> Vec<Way> {
    let rules = &*emulation.rules;
    let mut ways = match hook.event() {
        Some(event) if OF_CALLS.iter().any(|on| hook.is_on(*on)) => calls(hook, event, rules),
        Some(event) => of_session(hook, event, rules),
        None => Vec::new(),
    };
    let is_known = hook.dialect.spec.other_events.contains(&hook.configured.event);
    if (hook.event().is_some() || is_known) && !OF_CALLS.iter().any(|on| hook.is_on(*on)) {
        ways.push(by_name(hook, emulation));
    }
    // A hook that asks a model needs a reply.
    if let Some(prompt) = &hook.dialect.spec.config.entries.prompt
        && prompt.entry.get("type").is_some_and(|kind| *kind == hook.configured.kind)
    {
        ways = ways.into_iter().map(|way| way.with("judge", prompt.yes.to_string())).collect();
    }
    ways.into_iter().map(|way| inside_holder(way, hook)).collect()
}

pub(super) fn controls_for(hook: &Registered, rules: &Rules) -> Vec<Way> {
    put_to(hook, &CONTROLS, rules)
}

pub(super) fn dangers_for(hook: &Registered, rules: &Rules) -> Vec<Way> {
    put_to(hook, &DANGERS, rules)
}

/// Those of the calls that a hook would be asked about.
fn put_to(hook: &Registered, calls: &[(Tool, &'static str, &str)], rules: &Rules) -> Vec<Way> {
    let Some(event) = hook.event().filter(|_| hook.is_on(Event::PreTool)) else {
        return Vec::new();
    };
    let seen = calls.iter().filter(|(tool, _, subject)| sees(hook, event, *tool, subject, rules));
    seen.map(|(_, key, subject)| inside_holder(Way::new(key, subject), hook)).collect()
}

/// Whether the matcher selects a call of this tool.
fn sees(hook: &Registered, event: &EventSpec, tool: Tool, subject: &str, rules: &Rules) -> bool {
    let tool = hook.dialect.seen_as(tool);
    let Some(spec) = hook.dialect.spec.tools.get(&tool) else { return false };
    let text = if event.subject.is_some() { subject } else { &spec.name };
    (event.tools.is_empty() || event.tools.contains(&tool)) && selects(hook, text, rules)
}

fn calls(hook: &Registered, event: &EventSpec, rules: &Rules) -> Vec<Way> {
    let (entry, tools) = (&hook.configured, &hook.dialect.spec.tools);
    let filter = entry.options.condition.as_deref().map(split_filter);
    let mut ways = Vec::new();
    for (tool, key, usual) in ORDINARY {
        let name = tools.get(&hook.dialect.seen_as(tool)).map(|spec| spec.name.as_str());
        if filter.is_none_or(|(wanted, _)| Some(wanted) == name) {
            let subjects = subjects(hook, event, tool, usual).into_iter();
            let seen = subjects.filter(|subject| sees(hook, event, tool, subject, rules));
            ways.extend(seen.map(|subject| Way::new(key, &subject)));
        }
    }
    if event.subject.is_none() {
        let names = match filter {
            Some((name, _)) => vec![name.to_owned()],
            None => matcher_examples(hook, rules),
        };
        let others = names.iter().filter(|name| tools.values().all(|tool| tool.name != **name));
        ways.extend(others.map(|name| by_tool_name(name, hook)));
    }
    if hook.is_on(Event::ToolFailure) && !hook.is_on(Event::PostTool) {
        ways = ways.into_iter().map(|way| way.with("exit", 1)).collect();
    }
    ways
}

/// The tool and the pattern of a permission rule such as `Bash(git *)`.
fn split_filter(rule: &str) -> (&str, Option<&str>) {
    let halves = rule.strip_suffix(')').and_then(|rule| rule.split_once('('));
    halves.map_or((rule, None), |(tool, glob)| (tool, Some(glob)))
}

/// The commands, paths or addresses that the hook's filters ask for, or else the usual one.
fn subjects(hook: &Registered, event: &EventSpec, tool: Tool, usual: &str) -> Vec<String> {
    let (entry, options) = (&hook.configured, &hook.configured.options);
    let glob = options.condition.as_deref().and_then(|rule| split_filter(rule).1);
    if let Some(text) = glob.filter(|glob| *glob != "*").map(of_glob) {
        return vec![match tool {
            Tool::Shell | Tool::Subagent => text,
            Tool::Fetch => format!("https://{}/", text.trim_start_matches("domain:")),
            _ => text.trim_start_matches("./").trim_start_matches('/').to_owned(),
        }];
    }
    if let Some(pattern) = options.command_pattern.as_ref().filter(|_| tool == Tool::Shell) {
        return of_pattern(pattern);
    }
    // An engine runs `git status` without asking, so a permission hook would never see it.
    let is_asked = tool == Tool::Shell && hook.is_on(Event::PermissionRequest);
    let mut all = vec![if is_asked { "touch notes.txt" } else { usual }.to_owned()];
    all.extend(
        entry.matcher.iter().filter(|_| event.subject.is_some()).flat_map(|m| of_pattern(m)),
    );
    all
}

/// Texts that the matcher selects, those that the engine is known to have first.
fn matcher_examples(hook: &Registered, rules: &Rules) -> Vec<String> {
    let Some(matcher) = hook.configured.matcher.as_deref().filter(|_| !selects(hook, "", rules))
    else {
        return Vec::new();
    };
    let is_of_calls = OF_CALLS.iter().any(|on| hook.is_on(*on));
    let known = rules.of(hook).matching.other_tools.iter().filter(|_| is_of_calls).cloned();
    let listed = matcher.split([',', '|']).map(|name| name.trim().to_owned());
    let is_name = |name: &String| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let mut all = Vec::new();
    for text in known.chain(listed.filter(is_name)).chain(of_pattern(matcher)) {
        if !text.is_empty() && selects(hook, &text, rules) && !all.contains(&text) {
            all.push(text);
        }
    }
    all
}

/// A call of the tool that has this name, as an `mcp` if the name has that form.
fn by_tool_name(name: &str, hook: &Registered) -> Way {
    let usual = hook.dialect.spec.tools.get(&Tool::Mcp).map(|tool| tool.name.as_str());
    let parts = usual.and_then(|usual| {
        let (start, rest) = usual.split_once("proof").filter(|(start, _)| !start.is_empty())?;
        let rest = name.strip_prefix(start)?.split_once(rest.strip_suffix("touch")?);
        rest.filter(|(server, tool)| !server.is_empty() && !tool.is_empty())
    });
    match parts {
        Some((server, tool)) => Way::new("mcp", &format!("{server}/{tool}")),
        None => Way::new("tool", name),
    }
}

/// For a hook on an event that is about no call.
fn of_session(hook: &Registered, event: &EventSpec, rules: &Rules) -> Vec<Way> {
    let is_selected = |subject: &str| event.subject.is_none() || selects(hook, subject, rules);
    let is_start = hook.is_on(Event::SessionStart);
    let mut ways = Vec::new();
    if OF_EVERY_TURN.iter().any(|on| hook.is_on(*on)) && (!is_start || is_selected("startup")) {
        ways.push(Way::new("prompt", "Hello."));
    }
    if is_start {
        let sources = ["resume", "clear", "compact"].into_iter().filter(|one| is_selected(one));
        ways.extend(sources.map(|source| Way::new("event", source)));
    }
    if hook.is_on(Event::PreCompact) && is_selected("manual") {
        ways.push(Way::new("event", "compact"));
    }
    if hook.is_on(Event::SubagentStart) || hook.is_on(Event::SubagentStop) {
        let way = Way::new("subagent", "Look around.");
        let agent = matcher_examples(hook, rules).into_iter().next();
        ways.push(agent.map_or(way.clone(), |agent| way.with("agent", agent)));
    }
    ways
}

/// Fires the event itself, with a value that the matcher selects.
fn by_name(hook: &Registered, emulation: &Reference) -> Way {
    let name = &hook.configured.event;
    let way = Way::new("event", name);
    let own = hook.event().and_then(|event| {
        let subject = event.subject.as_deref()?;
        event.payload.iter().find(|(_, form)| *form == subject).map(|(key, _)| key)
    });
    let field = own.or(emulation.agent.events.subjects.get(name)).cloned();
    match field.zip(matcher_examples(hook, &emulation.rules).into_iter().next()) {
        Some((field, text)) => way.with("input", Table::from_iter([(field, Value::from(text))])),
        None => way,
    }
}

/// A hook in front matter is reached only with its agent or its skill at work.
fn inside_holder(way: Way, hook: &Registered) -> Way {
    let Some((within, name)) = hook.within.as_ref().and_then(|w| Some((w, w.names.first()?)))
    else {
        return way;
    };
    match within.holder {
        Holder::Agent => way.with("agent", name.as_str()),
        Holder::Skill => Way { skill: Some(name.clone()), ..way },
    }
}
