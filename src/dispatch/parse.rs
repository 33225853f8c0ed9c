//! Reads a hook config, keeping the place of each hook and of each problem.
//!
//! It reads all that it can. What a problem costs is for an engine's rules to say.

use std::mem::discriminant;
use std::ops::Range;

use serde_json::Value;

use super::parsed::{
    Configured, Grammar, OddTimeout, Options, Parsed, Problem, ProblemKind, Shape,
};
use super::tree::{Kind, Member, Node};
use crate::contract::{clip, suggestion, template};
use crate::dialect::{Config, Dialect, Layout};

/// The key of a group's entries, and the usual wrapper round the events.
const HOOKS: &str = "hooks";

/// Each suggestion costs a comparison with every event, so a file of junk gets only so many.
const SUGGESTIONS: usize = 100;

impl Dialect {
    pub(crate) fn parse_config(&self, text: &str, grammar: &Grammar, shape: &Shape) -> Parsed {
        let own = self.spec.events.keys().chain(&self.spec.other_events);
        let mut parser = Parser {
            config: &self.spec.config,
            grammar,
            shape,
            events: own.chain(&shape.events).map(String::as_str).collect(),
            event: None,
            parsed: Parsed::default(),
        };
        if let Some(file) = parser.tree(text) {
            parser.settings(&file);
            parser.root(&file);
        }
        parser.parsed
    }
}

struct Parser<'a> {
    config: &'a Config,
    grammar: &'a Grammar,
    shape: &'a Shape,
    events: Vec<&'a str>,
    /// The event that is being read.
    event: Option<String>,
    parsed: Parsed,
}

impl Parser<'_> {
    fn problem(&mut self, kind: ProblemKind, span: &Range<usize>, message: impl Into<String>) {
        let problem = Problem::new(kind, span.clone(), message);
        self.parsed.problems.push(Problem { event: self.event.clone(), ..problem });
    }

    fn tree(&mut self, text: &str) -> Option<Node> {
        // Blanks in place of a BOM keep every offset.
        let blanked = text.strip_prefix('\u{feff}').map(|rest| format!("   {rest}"));
        if blanked.is_some() && !self.shape.toml {
            self.problem(ProblemKind::Bom, &(0..3), "the file starts with a byte order mark");
        }
        let text = blanked.as_deref().unwrap_or(text);
        let tree = match self.shape.toml {
            true => Node::from_toml(text),
            false => Node::from_json(text, false).or_else(|(comment, _)| {
                let lenient = Node::from_json(text, true)?;
                self.problem(ProblemKind::Comment, &comment, "JSON has no comments");
                Ok(lenient)
            }),
        };
        let (span, cause) = match tree {
            Ok(file) if file.is_object() => return Some(file),
            Ok(other) => (other.span, "the file is not a JSON object".into()),
            Err(error) => error,
        };
        self.problem(ProblemKind::Syntax, &span, cause);
        None
    }

    fn settings(&mut self, file: &Node) {
        self.switches(file);
        for member in file.members() {
            if self.shape.only_keys.as_ref().is_some_and(|keys| !keys.contains(&member.key)) {
                let message = format!("`{}` may not stand at the top", clip(&member.key, 80));
                self.problem(ProblemKind::BadSetting, &member.key_span, message);
            }
        }
        for (key, wanted) in &self.config.top {
            let message = format!("`{key}` must be {wanted}");
            match file.get(key) {
                Some(found) if found.value().as_f64() == wanted.as_f64() => {}
                Some(found) => self.problem(ProblemKind::BadSetting, &found.span, message),
                None => self.problem(ProblemKind::MissingSetting, &(0..0), message),
            }
        }
        for (path, sample) in &self.grammar.typed {
            let found = path.split('.').try_fold(file, |node, key| node.get(key));
            if let Some(found) = found.filter(|f| discriminant(&f.value()) != discriminant(sample))
            {
                let message = format!("`{path}` must be {}", type_name(sample));
                self.problem(ProblemKind::BadSetting, &found.span, message);
            }
        }
    }

    fn switches(&mut self, file: &Node) {
        for keys in &self.shape.switches {
            let Some(found) = file.setting(keys) else { continue };
            if let Kind::List(names) = &found.kind {
                let names = names.iter().filter_map(Node::text).map(str::to_owned).collect();
                self.parsed.disabled_hooks = Some((names, found.span.clone()));
            } else if self.parsed.enabled || self.parsed.disabled.is_some() {
                continue;
            } else if file.holds(keys) {
                let top = keys.keys().next().and_then(|key| file.get(key));
                self.parsed.disabled = top.map(|top| top.span.clone());
            } else {
                self.parsed.enabled = found.value().is_boolean();
            }
        }
    }

    /// Finds events under a key that the engine does not read, such as `hook` or `Hooks`.
    fn stray_wrappers(&mut self, file: &Node, root: Option<&String>) {
        for member in file.members().iter().filter(|member| Some(&member.key) != root) {
            let Some(events) = self.wrapped_events(member) else { continue };
            let key = clip(&member.key, 80);
            let message = match root {
                Some(root) => format!("the events must stand inside `{root}`, not inside `{key}`"),
                None => format!("the events must stand at the top, not inside `{key}`"),
            };
            // Beside the real wrapper, an unlike name may hold hooks that are parked on purpose.
            let parked = root.is_some_and(|root| {
                file.get(root).is_some() && strsim::levenshtein(&key.to_lowercase(), root) > 2
            });
            if parked {
                let message = format!("the hooks inside `{key}` are not read");
                self.problem(ProblemKind::UnknownKey, &member.key_span, message);
            } else {
                self.problem(ProblemKind::Misplaced, &member.key_span, message);
                self.passed_over(|parser| parser.events(events, false));
            }
        }
    }

    /// The events that a member holds, directly or one level further down.
    fn wrapped_events<'t>(&self, member: &'t Member) -> Option<&'t Node> {
        if self.events.contains(&member.key.as_str()) {
            return None;
        }
        let inner = member.value.members().iter().map(|inner| &inner.value);
        let mut tables = std::iter::once(&member.value).chain(inner);
        let by_name = member.key == HOOKS && member.value.is_object();
        let found = tables.find(|table| table.members().iter().any(|m| self.lists_hooks(m)));
        found.or(by_name.then_some(&member.value))
    }

    /// Whether a member is an event, in any letter case, with something listed under it.
    fn lists_hooks(&self, member: &Member) -> bool {
        matches!(&member.value.kind, Kind::List(items) if items.iter().any(Node::is_object))
            && self.events.iter().any(|event| event.eq_ignore_ascii_case(&member.key))
    }

    fn root(&mut self, file: &Node) {
        let root = self.shape.root.as_ref().or(self.config.root.as_ref());
        let bare = file.members().iter().find(|m| self.events.contains(&m.key.as_str()));
        if let Some((root, bare)) = root.zip(bare) {
            let message = format!("the events must stand inside `{root}`");
            self.problem(ProblemKind::Misplaced, &bare.key_span, message);
            self.passed_over(|parser| parser.events(file, true));
        }
        self.stray_wrappers(file, root);
        for member in file.members().iter().filter(|m| m.replaced && Some(&m.key) == root) {
            self.repeated(&member.key, &member.key_span);
        }
        match root.map_or(Some(file), |root| file.get(root)) {
            Some(events) if events.is_object() => self.events(events, false),
            Some(other) => {
                self.problem(ProblemKind::BadEntry, &other.span, "this must be an object of events")
            }
            None => {}
        }
    }

    /// Reads hooks that the engine passes over, so their flaws cost the file nothing.
    fn passed_over(&mut self, read: impl FnOnce(&mut Self)) {
        let (before, hooks) = (self.parsed.problems.len(), self.parsed.hooks.len());
        read(self);
        let found = self.parsed.problems.split_off(before);
        self.parsed.problems.extend(found.into_iter().map(|problem| match problem.kind {
            ProblemKind::BadEntry | ProblemKind::BadValue | ProblemKind::BadTimeout => {
                Problem { kind: ProblemKind::Latent, ..problem }
            }
            _ => problem,
        }));
        self.parsed.misplaced.extend(self.parsed.hooks.drain(hooks..));
    }

    fn repeated(&mut self, key: &str, span: &Range<usize>) {
        let message = format!("`{key}` stands again further down, which replaces this one");
        self.problem(ProblemKind::RepeatedKey, span, message);
    }

    fn events(&mut self, events: &Node, among_settings: bool) {
        for member in events.members() {
            let name = member.key.as_str();
            let is_setting = among_settings
                || (self.config.root.is_none() && self.wrapped_events(member).is_some())
                || self.grammar.beside_events.contains(&member.key)
                || self.config.disable.as_ref().is_some_and(|keys| keys.contains_key(name));
            if !self.events.contains(&name) {
                if !is_setting {
                    self.unknown_event(name, &member.key_span, &member.value);
                }
            } else if member.replaced {
                self.repeated(name, &member.key_span);
            } else {
                self.event(name, &member.value);
            }
        }
    }

    fn event(&mut self, name: &str, list: &Node) {
        self.event = Some(name.to_owned());
        self.objects(list).into_iter().for_each(|listed| self.listed(name, listed));
        self.event = None;
    }

    fn unknown_event(&mut self, name: &str, span: &Range<usize>, value: &Node) {
        let name = clip(name, 80);
        let near = match self.parsed.problems.len() < SUGGESTIONS {
            true => suggestion(&name, self.events.iter().copied()),
            false => String::new(),
        };
        // With no hook under it, such as a key that stands in for a comment, nothing is lost.
        let empty = value.text().is_some() || matches!(&value.kind, Kind::List(l) if l.is_empty());
        let kind = if empty { ProblemKind::UnknownKey } else { ProblemKind::UnknownEvent };
        self.problem(kind, span, format!("`{name}` is not an event{near}"));
        if matches!(value.kind, Kind::List(_)) {
            self.passed_over(|parser| parser.event(&name, value));
        }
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

    fn listed(&mut self, event: &str, listed: &Node) {
        let mut hook = Configured { event: event.to_owned(), ..Configured::default() };
        if let Some(found) = self.config.matcher.as_ref().and_then(|key| self.optional(listed, key))
        {
            let Some(matcher) = found.text() else {
                return self.problem(
                    ProblemKind::BadValue,
                    &found.span,
                    "a matcher must be a string",
                );
            };
            (hook.matcher, hook.matcher_span) = (Some(matcher.to_owned()), found.span.clone());
        }
        let grouped = self.config.layout == Layout::Grouped;
        match listed.get(HOOKS).filter(|_| grouped || self.grammar.also_grouped) {
            Some(list) => {
                self.check_keys(
                    listed,
                    self.config.matcher.iter().map(String::as_str).chain([HOOKS]),
                );
                self.options(&mut hook.options, listed);
                self.objects(list).into_iter().for_each(|entry| self.entry(hook.clone(), entry));
            }
            None if grouped => {
                self.problem(ProblemKind::BadEntry, &listed.span, "a group needs a `hooks` list")
            }
            None => self.entry(hook, listed),
        }
    }

    fn entry(&mut self, mut hook: Configured, entry: &Node) {
        let (config, grammar) = (self.config, self.grammar);
        let kind = entry.get("type").and_then(Node::text);
        if let Some(kind) = kind.filter(|kind| grammar.other_types.iter().any(|k| k == kind)) {
            let message = format!("a hook of the type `{kind}`");
            return self.problem(ProblemKind::Unmodelled, &entry.span, message);
        }
        let mut command = None;
        for (key, wanted) in &config.entry {
            let fits = if wanted == "{command}" {
                command = [key].into_iter().chain(&grammar.commands).find_map(|key| entry.get(key));
                if command.is_none()
                    && grammar.other_commands.iter().any(|k| entry.get(k).is_some())
                {
                    let message = "a hook with no shell command for this system";
                    return self.problem(ProblemKind::Unmodelled, &entry.span, message);
                }
                command.and_then(Node::text).is_some()
            } else {
                entry.get(key).map_or(grammar.type_is_optional, |found| found.value() == *wanted)
            };
            if !fits {
                let wanted =
                    if wanted == "{command}" { "a string".into() } else { wanted.to_string() };
                let message = format!("an entry needs `{key}` to be {wanted}");
                return self.problem(ProblemKind::BadEntry, &entry.span, message);
            }
        }
        let Some(command) = command else { return };
        (hook.command, hook.span) =
            (command.text().unwrap_or_default().into(), command.span.clone());
        let flat_matcher = config.matcher.iter().filter(|_| config.layout != Layout::Grouped);
        let known = (config.entry.keys().chain(flat_matcher))
            .chain(config.timeout.iter().map(|timeout| &timeout.key))
            .chain(config.fail_closed.iter().flat_map(|keys| keys.keys()))
            .chain(
                [&grammar.commands, &grammar.other_commands, &grammar.timeouts]
                    .into_iter()
                    .flatten(),
            );
        self.check_keys(entry, known.map(String::as_str));
        self.options(&mut hook.options, entry);
        hook.fail_closed = config.fail_closed.as_ref().is_some_and(|keys| entry.holds(keys));
        if self.timeout(&mut hook, entry) {
            self.parsed.hooks.push(hook);
        }
    }

    fn optional<'t>(&self, object: &'t Node, key: &str) -> Option<&'t Node> {
        let is_null = |found: &Node| matches!(found.kind, Kind::Scalar(Value::Null));
        object.get(key).filter(|found| !(self.grammar.null_is_absent && is_null(found)))
    }

    /// Gives the hook its time limit, and says whether the engine takes the entry.
    fn timeout(&mut self, hook: &mut Configured, entry: &Node) -> bool {
        let Some(timeout) = &self.config.timeout else { return true };
        let mut keys = [&timeout.key].into_iter().chain(&self.grammar.timeouts);
        let Some((key, found)) = keys.find_map(|key| Some((key, self.optional(entry, key)?)))
        else {
            return true;
        };
        let odd = &self.grammar.odd_timeouts;
        let spelt = found.text().filter(|_| odd.reads_text).and_then(|t| t.trim().parse().ok());
        let units = found.value().as_f64().or(spelt);
        let units =
            units.filter(|units| units.is_finite() && !(odd.whole_only && units.fract() != 0.0));
        let (kind, outcome) = match units {
            None => (ProblemKind::BadValue, odd.wrong_type),
            Some(0.0) => (ProblemKind::BadTimeout, odd.zero),
            Some(..0.0) => (ProblemKind::BadTimeout, odd.negative),
            Some(units) => {
                let per_second = match self.grammar.milliseconds_from {
                    Some(least) if units >= least => 1000,
                    _ => timeout.per_second,
                };
                (ProblemKind::BadValue, OddTimeout::Seconds(units / f64::from(per_second)))
            }
        };
        let number = if odd.whole_only { "a whole number" } else { "a number" };
        let message = format!("`{key}` must be {number} above 0");
        match outcome {
            OddTimeout::Refused => {
                self.problem(kind, &found.span, message);
                return false;
            }
            OddTimeout::Ignored => {}
            OddTimeout::Seconds(seconds) => {
                (hook.timeout, hook.timeout_span) = (Some(seconds), found.span.clone());
            }
        }
        if spelt.is_some() || units.is_none_or(|units| units <= 0.0) {
            self.problem(ProblemKind::Latent, &found.span, message);
        }
        true
    }

    fn check_keys<'k>(&mut self, object: &Node, known: impl Iterator<Item = &'k str>) {
        let known: Vec<&str> = known.collect();
        for member in object.members() {
            if !known.contains(&member.key.as_str()) && !self.grammar.keys.contains(&member.key) {
                let message = format!("`{}` means nothing here", clip(&member.key, 80));
                self.problem(ProblemKind::UnknownKey, &member.key_span, message);
            }
        }
    }

    fn options(&mut self, options: &mut Options, object: &Node) {
        let grammar = self.grammar;
        for member in object.members().iter().filter(|member| grammar.keys.contains(&member.key)) {
            let text = member.value.text().map(str::to_owned);
            match (member.key.as_str(), member.value.value()) {
                ("name", _) => options.name = text,
                ("commandRegex", _) => options.command_pattern = text,
                ("if", _) => options.condition = text,
                ("cwd", _) => options.folder = text,
                ("async" | "asyncRewake", Value::Bool(true)) => options.background = true,
                ("args", Value::Array(items)) => {
                    options.arguments = Some(items.iter().map(template::as_text).collect())
                }
                ("env", Value::Object(table)) => {
                    let pairs = table.iter().map(|(name, v)| (name.clone(), template::as_text(v)));
                    options.env = pairs.collect();
                }
                ("sequential", Value::Bool(true)) | ("loop_limit", _) => self.problem(
                    ProblemKind::Unmodelled,
                    &member.key_span,
                    format!("`{}`", member.key),
                ),
                _ => {}
            }
        }
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}
