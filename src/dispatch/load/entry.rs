//! Reads what is listed under one event: groups, and entries of each type.

use std::ops::Range;

use serde_json::Value;

use super::grammar::{Grammar, HookType, Idle};
use super::problem::{Problem, ProblemKind};
use super::timeout::Limit;
use super::tree::{Kind, Member, Node};
use crate::contract::{Event, clip, template};
use crate::dialect::{Config, Dialect, Layout};
use crate::dispatch::hook::{COMMAND, Configured};
use crate::dispatch::schema::{Cost, Field, Fit, Role};

/// The key of a group's entries, and the usual wrapper round the events.
pub(super) const HOOKS: &str = "hooks";

/// The hooks under one event, and the problems that cost some of them.
pub(super) fn read(
    event: &str,
    list: &Node,
    dialect: &Dialect,
    grammar: &Grammar,
) -> (Vec<Configured>, Vec<Problem>) {
    let mut reader = Reader {
        config: &dialect.spec.config,
        grammar,
        event,
        on: dialect.spec.events.get(event).map_or(&[], |spec| &spec.on),
        hooks: Vec::new(),
        problems: Vec::new(),
    };
    let is_lone = grammar.takes_lone_group && list.is_object();
    for listed in if is_lone { vec![list] } else { reader.objects(list) } {
        let result = reader.listed(listed);
        reader.note(result);
    }
    (reader.hooks, reader.problems)
}

/// Where a key stands.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Group,
    Entry,
}

/// A method's `Err` is a problem that costs the group or entry that it was reading.
struct Reader<'a> {
    config: &'a Config,
    grammar: &'a Grammar,
    event: &'a str,
    /// Which of our events that is.
    on: &'a [Event],
    hooks: Vec<Configured>,
    problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    fn note(&mut self, result: Result<(), Problem>) {
        self.problems.extend(result.err().map(|problem| problem.under(self.event)));
    }

    fn problem(&mut self, kind: ProblemKind, span: &Range<usize>, message: impl Into<String>) {
        self.note(Err(Problem::new(kind, span, message)));
    }

    fn objects<'t>(&mut self, list: &'t Node) -> Vec<&'t Node> {
        let Kind::List(items) = &list.kind else {
            self.problem(ProblemKind::BadEntry, &list.span, "this must be a list");
            return Vec::new();
        };
        for other in items.iter().filter(|item| !item.is_object()) {
            self.problem(ProblemKind::BadEntry, &other.span, "this must be an object");
        }
        items.iter().filter(|item| item.is_object()).collect()
    }

    /// Reads a group, or an entry of a flat list.
    fn listed(&mut self, listed: &Node) -> Result<(), Problem> {
        let mut hook = Configured { event: self.event.to_owned(), ..Configured::default() };
        hook.options.loop_limit = self.grammar.loop_limit;
        let matcher_key = self.config.matcher.as_deref();
        if let Some(found) = matcher_key.and_then(|key| self.optional(listed, key)) {
            let message = "a matcher must be a string";
            let is_passed_over = (matches!(found.kind, Kind::List(_)) || found.value().is_null())
                && self.grammar.passes_over_lists_under.iter().any(|name| name == self.event);
            // JavaScript takes these for no matcher at all.
            let is_absent = [Value::Null, false.into(), 0.into()].contains(&found.value());
            let stops_event =
                !is_absent && self.grammar.odd_matcher_stops.iter().any(|name| name == self.event);
            match found.text() {
                Some(text) => {
                    (hook.matcher, hook.matcher_span) = (Some(text.to_owned()), found.span.clone());
                }
                None if is_passed_over => self.problem(ProblemKind::Latent, &found.span, message),
                None if stops_event => {
                    let message = format!("{message}, or no hook runs on `{}`", self.event);
                    return Err(Problem::new(ProblemKind::StopsEvent, &found.span, message));
                }
                None => return Err(Problem::new(ProblemKind::BadValue, &found.span, message)),
            }
        }
        let grouped = self.config.layout == Layout::Grouped;
        let entries = match listed.get(HOOKS) {
            Some(entries) if grouped || self.grammar.also_grouped => entries,
            None if grouped && !self.grammar.also_grouped => {
                let is_idle = self.grammar.idle.contains(&Idle::NoHooks);
                let kind = if is_idle { ProblemKind::IdleEntry } else { ProblemKind::BadEntry };
                return Err(Problem::new(kind, &listed.span, "a group needs a `hooks` list"));
            }
            _ => return self.entry(hook, listed),
        };
        let known = Vec::from_iter(matcher_key.into_iter().chain([HOOKS]));
        self.check_keys(listed, Level::Group, &known)?;
        self.options(&mut hook, listed, Level::Group)?;
        for entry in self.objects(entries) {
            let result = self.entry(hook.clone(), entry);
            self.note(result);
        }
        Ok(())
    }

    fn entry(&mut self, mut hook: Configured, entry: &Node) -> Result<(), Problem> {
        if let Some(why) = self.why_idle(entry) {
            if self.grammar.checks_idle_entries {
                self.timeout(&mut hook, entry)?;
                self.options(&mut hook, entry, Level::Entry)?;
            }
            return Err(Problem::new(ProblemKind::IdleEntry, &entry.span, why));
        }
        if let Some(kind) = self.other_type(entry)? {
            (hook.kind, hook.entry, hook.span) = (kind.into(), entry.value(), entry.span.clone());
            if let Some(rule) = self.grammar.types.get(kind).filter(|rule| !rule.parts.is_empty()) {
                for (part, key) in &rule.parts {
                    hook.parts.extend(entry.get(key).map(|found| (part.clone(), found.value())));
                }
                self.timeout(&mut hook, entry)?;
            } else if self.grammar.checks_idle_entries {
                self.timeout(&mut hook, entry)?;
            }
        } else {
            let (command, span) = self.command(entry)?;
            (hook.kind, hook.command, hook.span) = (COMMAND.into(), command.into(), span.clone());
            let message = "the command is empty";
            match self.grammar.empty_command {
                Cost::Unknown if command.is_empty() => {
                    self.problem(ProblemKind::UnknownCost, span, message)
                }
                Cost::Refused if command.is_empty() => return Err(bad_entry(entry, message)),
                _ => {}
            }
            self.check_keys(entry, Level::Entry, &self.dialect_keys())?;
            self.timeout(&mut hook, entry)?;
        }
        self.options(&mut hook, entry, Level::Entry)?;
        hook.fail_closed = self.config.fail_closed.as_ref().is_some_and(|keys| entry.holds(keys));
        self.hooks.push(hook);
        Ok(())
    }

    /// Why the engine passes over an entry that it does not take for a flawed one.
    fn why_idle(&self, entry: &Node) -> Option<String> {
        let kind = match self.optional(entry, "type") {
            None if self.grammar.type_is_optional => COMMAND,
            named => named?.text()?,
        };
        let missing = match self.grammar.types.get(kind) {
            Some(rule) => rule.needs.iter().find(|key| self.optional(entry, key).is_none())?,
            None if kind == COMMAND => {
                self.command_node(entry).is_none_or(Node::is_null).then_some(COMMAND)?
            }
            None => {
                let why = format!("`{}` is no type of hook here", clip(kind, 80));
                return self.grammar.idle.contains(&Idle::UnknownType).then_some(why);
            }
        };
        let why = format!("an entry needs `{missing}` to be a string");
        self.grammar.idle.contains(&Idle::NothingToRun).then_some(why)
    }

    /// The entry's type, if it is one of the engine's types that are no shell command.
    fn other_type(&self, entry: &Node) -> Result<Option<&'a str>, Problem> {
        let named = entry.get("type").and_then(Node::text);
        if let Some((kind, rule)) = named.and_then(|name| self.grammar.types.get_key_value(name)) {
            return check_needs(entry, kind, rule).map(|()| Some(kind.as_str()));
        }
        if self.command_node(entry).is_some() || named.is_some_and(|name| name != COMMAND) {
            return Ok(None);
        }
        let others = self.grammar.entry.keys_for(Role::OtherCommand, self.on);
        Ok(others.into_iter().find(|key| entry.get(key).is_some()))
    }

    fn command_node<'t>(&self, entry: &'t Node) -> Option<&'t Node> {
        let own = self.config.entry.iter().filter(|(_, value)| *value == "{command}");
        let others = self.grammar.entry.keys_for(Role::Command, self.on);
        own.map(|(key, _)| key.as_str()).chain(others).find_map(|key| entry.get(key))
    }

    /// The command and its place, once the entry has all that the dialect writes into one.
    fn command<'t>(&self, entry: &'t Node) -> Result<(&'t str, &'t Range<usize>), Problem> {
        let command = self.command_node(entry).and_then(|node| Some((node.text()?, &node.span)));
        for (key, wanted) in &self.config.entry {
            if wanted == "{command}" {
                if command.is_none() {
                    return Err(bad_entry(entry, format!("an entry needs `{key}` to be a string")));
                }
            } else if !self
                .optional(entry, key)
                .map_or(self.grammar.type_is_optional, |found| found.value() == *wanted)
            {
                return Err(bad_entry(entry, format!("an entry needs `{key}` to be {wanted}")));
            }
        }
        command.ok_or_else(|| bad_entry(entry, "the dialect has no key for a command"))
    }

    /// The keys that the dialect itself may write into an entry.
    fn dialect_keys(&self) -> Vec<&'a str> {
        let config = self.config;
        let flat_matcher = config.matcher.iter().filter(|_| config.layout != Layout::Grouped);
        (config.entry.keys().chain(flat_matcher))
            .chain(config.timeout.iter().map(|timeout| &timeout.key))
            .chain(config.fail_closed.iter().flat_map(|keys| keys.keys()))
            .map(String::as_str)
            .collect()
    }

    fn field(&self, key: &str, level: Level) -> Option<&'a Field> {
        let field = self.grammar.entry.field(key, self.on);
        field.filter(|field| field.of_group == (level == Level::Group))
    }

    fn check_keys(&mut self, object: &Node, level: Level, known: &[&str]) -> Result<(), Problem> {
        let schema = &self.grammar.entry;
        for Member { key, key_span, .. } in object.members() {
            if known.contains(&key.as_str()) || self.field(key, level).is_some() {
                continue;
            }
            let message = format!("`{}` means nothing here", clip(key, 80));
            match schema.unknown {
                Cost::Ignored => self.problem(ProblemKind::UnknownKey, key_span, message),
                Cost::Unknown => self.problem(ProblemKind::UnknownCost, key_span, message),
                Cost::Refused => {
                    return Err(Problem::new(ProblemKind::BadEntry, key_span, message));
                }
            }
        }
        Ok(())
    }

    /// A key's value, unless it is missing or a `null` that counts as missing.
    fn optional<'t>(&self, object: &'t Node, key: &str) -> Option<&'t Node> {
        let skips_null = self.grammar.entry.null == Some(Cost::Ignored);
        object.get(key).filter(|found| !(skips_null && found.is_null()))
    }

    fn timeout(&mut self, hook: &mut Configured, entry: &Node) -> Result<(), Problem> {
        let Some(unit) = &self.config.timeout else { return Ok(()) };
        let others = self.grammar.entry.keys_for(Role::Timeout, self.on);
        let mut keys = [unit.key.as_str()].into_iter().chain(others);
        let Some((key, found)) = keys.find_map(|key| Some((key, self.optional(entry, key)?)))
        else {
            return Ok(());
        };
        let rules = &self.grammar.timeout;
        let (limit, flaw) = rules.read(&found.value(), unit.per_second);
        if let Some(kind) = flaw {
            let message = format!("`{key}` must be {}", rules.wanted());
            match limit {
                Limit::Refused => return Err(Problem::new(kind, &found.span, message)),
                _ => self.problem(ProblemKind::Latent, &found.span, message),
            }
        }
        if let Limit::Seconds(seconds) = limit {
            (hook.timeout, hook.timeout_span) = (Some(seconds), found.span.clone());
        }
        Ok(())
    }

    /// Gives each key of a group or an entry the meaning that the schema has for it.
    fn options(
        &mut self,
        hook: &mut Configured,
        object: &Node,
        level: Level,
    ) -> Result<(), Problem> {
        for member in object.members().iter().filter(|member| !member.replaced) {
            let Some(field) = self.field(&member.key, level) else { continue };
            let (value, span) = (member.value.value(), &member.value.span);
            let message = format!("`{}` must be {}", member.key, field.wanted());
            match (self.grammar.entry.check(field, &value), field.means) {
                (Fit::Fits, Some(role)) => apply(role, &member.key, &value, hook),
                (Fit::Absent, Some(Role::LoopLimit)) => hook.options.loop_limit = None,
                (Fit::Wrong(Cost::Refused), _) => {
                    return Err(Problem::new(ProblemKind::BadValue, span, message));
                }
                (Fit::Wrong(Cost::Unknown), _) => {
                    self.problem(ProblemKind::UnknownCost, span, message)
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn bad_entry(node: &Node, message: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::BadEntry, &node.span, message)
}

fn check_needs(entry: &Node, kind: &str, rule: &HookType) -> Result<(), Problem> {
    match rule.needs.iter().find(|key| entry.get(key).and_then(Node::text).is_none()) {
        Some(key) => Err(bad_entry(
            entry,
            format!("a hook of the type `{kind}` needs `{key}` to be a string"),
        )),
        None => match entry.get("url").filter(|_| rule.needs.iter().any(|key| key == "url")) {
            // No variable is filled in here.
            Some(url)
                if !rule.takes_any_url && url.text().is_some_and(|text| !text.contains("://")) =>
            {
                Err(bad_entry(url, "`url` must be a whole URL, such as `http://127.0.0.1:8080/`"))
            }
            _ => Ok(()),
        },
    }
}

/// Lets one key of a group or an entry do its job.
fn apply(role: Role, key: &str, value: &Value, hook: &mut Configured) {
    let (options, text) = (&mut hook.options, value.as_str().map(str::to_owned));
    match role {
        Role::Name => options.name = text,
        Role::CommandPattern => options.command_pattern = text.filter(|text| !text.is_empty()),
        Role::Condition => options.condition = text.filter(|text| !text.is_empty()),
        Role::Folder => options.folder = text,
        Role::LoopLimit => options.loop_limit = value.as_f64().map(|limit| limit as u64),
        Role::Background => options.background |= *value == true,
        Role::Arguments => {
            options.arguments =
                value.as_array().map(|all| all.iter().map(template::as_text).collect());
        }
        Role::Env => {
            let table = value.as_object().into_iter().flatten();
            options.env = table.map(|(name, v)| (name.clone(), template::as_text(v))).collect();
        }
        Role::Unmodelled if *value != false => hook.unmodelled.push(format!("`{key}`")),
        Role::Unmodelled | Role::Command | Role::OtherCommand | Role::Timeout => {}
    }
}
