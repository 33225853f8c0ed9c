//! Reads the text of a config down to its events, keeping the place of each hook and problem.
//! It reads all that it can.

use std::ops::Range;
use std::path::Path;

use serde_json::{Map, Value};

use super::entry::{self, HOOKS};
use super::front_matter;
use super::grammar::Grammar;
use super::plugin::PluginRules;
use super::problem::{Problem, ProblemKind};
use super::rules::FileRule;
use super::switches::Switches;
use super::tree::{Kind, Member, Node};
use crate::contract::{clip, suggestion};
use crate::dialect::{Dialect, Syntax};
use crate::dispatch::hook::Configured;
use crate::dispatch::schema::{Cost, Fit};

/// Each suggestion costs a comparison with every event, so a file of junk gets only so many.
const SUGGESTIONS: usize = 100;

/// A key within this many edits of the right wrapper is a slip of the pen.
const SLIP: usize = 2;

/// All that one file is read with.
pub(super) struct Format<'a> {
    pub syntax: Syntax,
    /// The dialect whose layout the file has.
    pub dialect: &'a Dialect,
    pub grammar: &'a Grammar,
    pub rule: &'a FileRule,
    /// Every event that the engine knows, in any of its dialects.
    pub events: Vec<&'a str>,
    /// The sets of keys that switch hooks off in this file.
    pub switches: Vec<Map<String, Value>>,
}

#[derive(Debug, Default)]
pub(super) struct Parsed {
    pub hooks: Vec<Configured>,
    /// Hooks that stand where the engine does not look.
    pub misplaced: Vec<Configured>,
    pub problems: Vec<Problem>,
    pub switches: Switches,
}

impl Parsed {
    /// For a file in which the engine does not look for hooks, so that their flaws cost nothing.
    pub fn leave_hooks_unread(&mut self) {
        self.problems.retain(|problem| problem.event.is_none());
        if let Some(first) = self.hooks.first() {
            let message = "no hooks are read from this file";
            self.problems.push(Problem::new(ProblemKind::Misplaced, &first.span, message));
        }
        self.misplaced.append(&mut self.hooks);
    }
}

pub(super) fn parse(text: &str, format: &Format) -> Parsed {
    let config = &format.dialect.spec.config;
    let mut parser = Parser::new(format);
    if let Some(file) = parser.tree(text) {
        parser.parsed.switches = Switches::read(&file, &format.switches);
        parser.parsed.switches.managed_only =
            config.managed_only().is_some_and(|keys| file.holds(keys));
        parser.wrapper.take_if(|wrapper| format.rule.also_bare && file.get(wrapper).is_none());
        parser.settings(&file);
        parser.all_events(&file);
    }
    parser.parsed
}

/// Reads the hooks that stand in the manifest of the plugin at `root`.
pub(super) fn parse_manifest(
    text: &str,
    format: &Format,
    rules: &PluginRules,
    root: &Path,
) -> Parsed {
    let mut parser = Parser::new(format);
    parser.wrapper = rules.wraps_inline.then_some(HOOKS);
    if let Some(manifest) = parser.tree(text) {
        let declared = rules.declared(&manifest, root);
        parser.parsed.problems.extend(declared.problems);
        declared.inline.into_iter().for_each(|table| parser.all_events(table));
    }
    parser.parsed
}

/// Reads the hooks in a Markdown file's front matter, if it has any.
pub(super) fn parse_front_matter(text: &str, format: &Format) -> Option<Parsed> {
    let mut parser = Parser { wrapper: Some(HOOKS), ..Parser::new(format) };
    match front_matter::key(text, HOOKS)? {
        Ok(table) if table.get(HOOKS).is_none_or(Node::is_null) => return None,
        Ok(table) => parser.own_events(&table),
        Err((span, cause)) => parser.problem(ProblemKind::Syntax, &span, cause),
    }
    Some(parser.parsed)
}

struct Parser<'a> {
    format: &'a Format<'a>,
    /// The key that holds the events. Without it they stand at the top.
    wrapper: Option<&'a str>,
    parsed: Parsed,
}

/// Whether the engine reads the hooks at some place in the file.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Read,
    PassedOver,
}

impl<'a> Parser<'a> {
    fn new(format: &'a Format<'a>) -> Self {
        let own = format.dialect.spec.config.root_in(format.rule.scope);
        let wrapper = format.rule.events_key.as_deref().or(own);
        Self { format, wrapper, parsed: Parsed::default() }
    }

    fn all_events(&mut self, table: &Node) {
        self.stray_events(table);
        self.own_events(table);
    }

    fn problem(&mut self, kind: ProblemKind, span: &Range<usize>, message: impl Into<String>) {
        self.parsed.problems.push(Problem::new(kind, span, message));
    }

    fn is_event(&self, name: &str) -> bool {
        self.format.events.contains(&name) || self.format.grammar.event_aliases.contains_key(name)
    }

    fn tree(&mut self, text: &str) -> Option<Node> {
        let tree = match self.format.syntax {
            Syntax::Toml => Node::from_toml(text),
            Syntax::Json => Node::from_json(text, false).or_else(|(comment, _)| {
                let lenient = Node::from_json(text, true)?;
                self.problem(ProblemKind::Comment, &comment, "JSON has no comments");
                Ok(lenient)
            }),
        };
        let (span, cause) = match tree {
            Ok(file)
                if self.format.syntax == Syntax::Json
                    && let Some(span) = file.raw_control_character(text) =>
            {
                (span, "a tab or a line break in a string must be escaped".into())
            }
            Ok(file) if file.is_object() => return Some(file),
            Ok(other) => (other.span, "the file is not a JSON object".into()),
            Err(error) => error,
        };
        self.problem(ProblemKind::Syntax, &span, cause);
        None
    }

    /// Checks what stands beside the hooks.
    fn settings(&mut self, file: &Node) {
        let Format { dialect, grammar, rule, .. } = *self.format;
        let settings = rule.settings.as_ref().unwrap_or(&grammar.settings);
        for member in file.members() {
            if rule.only_keys.as_ref().is_some_and(|keys| !keys.contains(&member.key)) {
                let message = format!("`{}` may not stand at the top", clip(&member.key, 80));
                self.problem(ProblemKind::BadSetting, &member.key_span, message);
            }
        }
        for (key, wanted) in &dialect.spec.config.top {
            let message = format!("`{key}` must be {wanted}");
            match file.get(key) {
                Some(_) if settings.fields.contains_key(key) => {}
                Some(found) if found.value().as_f64() == wanted.as_f64() => {}
                Some(found) => self.problem(ProblemKind::BadSetting, &found.span, message),
                None => self.problem(ProblemKind::MissingSetting, &(0..0), message),
            }
        }
        for (path, field) in &settings.fields {
            let Some(found) = path.split('.').try_fold(file, Node::get) else { continue };
            let kind = match settings.check(field, &found.value()) {
                Fit::Wrong(Cost::Refused) => ProblemKind::BadSetting,
                Fit::Wrong(Cost::Unknown) => ProblemKind::UnknownCost,
                _ => continue,
            };
            self.problem(kind, &found.span, format!("`{path}` must be {}", field.wanted()));
        }
    }

    /// Finds events outside their wrapper, or under another key such as `hook` or `Hooks`.
    fn stray_events(&mut self, file: &Node) {
        let bare: Vec<_> = file.members().iter().filter(|m| self.is_event(&m.key)).collect();
        if let Some((wrapper, first)) = self.wrapper.zip(bare.first()) {
            let message = format!("the events must stand inside `{wrapper}`");
            self.problem(ProblemKind::Misplaced, &first.key_span, message);
            bare.into_iter().for_each(|event| self.event(event, Standing::PassedOver));
        }
        for member in file.members() {
            if Some(member.key.as_str()) != self.wrapper
                && let Some(events) = self.wrapped_events(member)
            {
                self.stray_wrapper(member, events, file);
            }
        }
    }

    fn stray_wrapper(&mut self, member: &Member, events: &Node, file: &Node) {
        let key = clip(&member.key, 80);
        let message = match self.wrapper {
            // Beside the real wrapper, an unlike name may hold hooks that are parked on purpose.
            Some(wrapper)
                if file.get(wrapper).is_some()
                    && strsim::levenshtein(&key.to_lowercase(), wrapper) > SLIP =>
            {
                let message = format!("the hooks inside `{key}` are not read");
                return self.problem(ProblemKind::UnknownKey, &member.key_span, message);
            }
            Some(wrapper) => {
                format!("the events must stand inside `{wrapper}`, not inside `{key}`")
            }
            None => format!("the events must stand at the top, not inside `{key}`"),
        };
        self.problem(ProblemKind::Misplaced, &member.key_span, message);
        self.events(events, Standing::PassedOver);
    }

    /// The events that a member holds, directly or one level further down.
    fn wrapped_events<'t>(&self, member: &'t Member) -> Option<&'t Node> {
        if self.is_event(&member.key) {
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
            && self.format.events.iter().any(|event| event.eq_ignore_ascii_case(&member.key))
    }

    /// Reads the events that stand where the engine looks for them.
    fn own_events(&mut self, file: &Node) {
        let Some(wrapper) = self.wrapper else { return self.events(file, Standing::Read) };
        for member in file.members().iter().filter(|m| m.replaced && m.key == wrapper) {
            self.repeated(member);
        }
        match file.get(wrapper) {
            Some(events) if events.is_object() => self.events(events, Standing::Read),
            Some(other) => {
                self.problem(
                    ProblemKind::BadEntry,
                    &other.span,
                    "this must be an object of events",
                );
            }
            None => {}
        }
    }

    fn repeated(&mut self, member: &Member) {
        let message =
            format!("`{}` stands again further down, which replaces this one", member.key);
        self.problem(ProblemKind::RepeatedKey, &member.key_span, message);
    }

    fn events(&mut self, events: &Node, standing: Standing) {
        for member in events.members() {
            if self.is_event(&member.key) {
                self.event(member, standing);
            } else if !self.is_setting(member) {
                self.unknown_event(member);
            }
        }
    }

    /// Whether a key among the events is meant as no event.
    fn is_setting(&self, member: &Member) -> bool {
        let disable = self.format.dialect.spec.config.disable.as_ref();
        self.format.grammar.beside_events.contains(&member.key)
            || disable.is_some_and(|keys| keys.contains_key(&member.key))
            || (self.wrapper.is_none() && self.wrapped_events(member).is_some())
    }

    fn event(&mut self, member: &Member, standing: Standing) {
        if member.replaced {
            return self.repeated(member);
        }
        let name = self.format.grammar.event_aliases.get(&member.key).unwrap_or(&member.key);
        self.list(name, &member.value, standing);
    }

    fn list(&mut self, event: &str, list: &Node, standing: Standing) {
        let (hooks, mut problems) =
            entry::read(event, list, self.format.dialect, self.format.grammar);
        if standing == Standing::Read {
            self.parsed.hooks.extend(hooks);
        } else {
            self.parsed.misplaced.extend(hooks);
            // The engine never sees these flaws, so they cost the file nothing.
            for problem in problems.iter_mut().filter(|p| p.kind != ProblemKind::UnknownKey) {
                problem.kind = ProblemKind::Latent;
            }
        }
        self.parsed.problems.extend(problems);
    }

    fn unknown_event(&mut self, member: &Member) {
        let (name, value) = (clip(&member.key, 80), &member.value);
        let mut message = format!("`{name}` is not an event");
        if self.parsed.problems.len() < SUGGESTIONS {
            message += &suggestion(&name, self.format.events.iter().copied());
        }
        // With no hook under it, such as a key that stands in for a comment, nothing is lost.
        let empty = value.text().is_some() || matches!(&value.kind, Kind::List(l) if l.is_empty());
        let is_spared = empty && !self.format.grammar.only_events;
        let kind = if is_spared { ProblemKind::UnknownKey } else { ProblemKind::UnknownEvent };
        self.problem(kind, &member.key_span, message);
        if matches!(value.kind, Kind::List(_)) {
            self.list(&name, value, Standing::PassedOver);
        }
    }
}
