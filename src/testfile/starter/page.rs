//! Lays the drafts out as a test file, and lists what its author should be told.

use std::collections::BTreeSet;

use toml::Value;

use super::draft::{self, Draft, Keys};
use super::explore::DENIES_ORDINARY;
use super::{Planned, Starter};
use crate::contract::source::FORMAT;
use crate::contract::{HookCoverage, HookState, clip};
use crate::report::text;
use crate::testfile::TestFile;

const OBSERVED: &str = "\
# Written by `hookproof init` from what your hooks do today, which may not be what they should do.
# Each TODO is yours to decide. `hookproof test` emulates the agents, so no command below is run.
";
const UNOBSERVED: &str = "\
# Written by `hookproof init`, which ran no hook. Each test is meant to reach the hooks above it, and
# only expects that they let its action through. `hookproof test` emulates the agents, so no command
# below is run.
";
/// The column at which a comment is wrapped.
const WIDTH: usize = 100;
/// How many characters of a failure are quoted. `hookproof test` shows all of it.
const REASON_LIMIT: usize = 240;

/// A test file, and what there is to say about it.
#[derive(Default)]
pub(crate) struct Page {
    pub text: String,
    pub tests: usize,
    pub todos: usize,
    /// The configured hooks, each counted once for each engine.
    pub hooks: usize,
    /// Those that the tests were seen to start.
    pub reached: usize,
    /// A sentence for each hook that crashes or is not loaded.
    pub broken: Vec<String>,
    /// A sentence for each other hook that no test starts.
    pub unreached: Vec<String>,
    /// The names of the tests in which a hook stops an action that was meant to be harmless.
    pub doubtful: Vec<String>,
    /// How many of the tests fail today.
    pub failing: usize,
}

impl Page {
    pub(super) fn new(starter: &Starter, planned: &[Planned], observed: bool) -> Self {
        let header = if observed { OBSERVED } else { UNOBSERVED };
        let mut page = Self { text: format!("{header}{}", settings(starter)), ..Self::default() };
        let (mut names, mut skills) = (BTreeSet::new(), BTreeSet::new());
        for group in groups(planned) {
            for skill in group[0].draft.way.skill.iter().filter(|skill| skills.insert(*skill)) {
                page.text += &format!("\n{}", draft::skill_test(skill));
                page.tests += 1;
            }
            let name = unique(name_of(starter, &group), &mut names);
            page.add_test(starter, &group, &name);
        }
        page.count_hooks(starter, observed);
        if !page.unreached.is_empty() {
            page.text += "\n";
            for sentence in &page.unreached {
                page.text += &comment(&format!("TODO: {sentence}"));
            }
            page.todos += page.unreached.len();
        }
        page
    }

    /// Writes the one test that stands for equal drafts.
    fn add_test(&mut self, starter: &Starter, group: &[&Planned], name: &str) {
        let hooks = group.iter().flat_map(|one| one.hooks.iter().map(|at| (one.engine, *at)));
        let mut notes: Vec<String> = Vec::new();
        for (engine, at) in hooks.clone() {
            let hook = starter.hook(engine, at);
            notes.push(format!(
                "{}, on {}: {}",
                hook.place(),
                hook.trigger(),
                short(&hook.command)
            ));
        }
        let faults = hooks.filter_map(|(engine, at)| fault(starter, engine, at));
        let mut faults = joined(faults.collect(), "BROKEN: ");
        let failure = group.iter().find_map(|one| one.failure.as_ref());
        faults.extend(
            failure.filter(|_| faults.is_empty()).map(|why| {
                format!("FAILS TODAY: {}", clip(&starter.without_root(why), REASON_LIMIT))
            }),
        );
        let unjudged = group[0].unjudged.as_ref();
        let todos = group.iter().filter_map(|one| one.todo).filter(|_| faults.is_empty());
        let mut todos: Vec<_> = todos.map(|todo| format!("TODO: {todo}")).collect();
        if let Some(why) = unjudged {
            todos = vec![format!(
                "TODO: no emulation judges this test, so try it with `--live`: {why}"
            )];
        }
        let mut seen = BTreeSet::new();
        let notes = notes.into_iter().chain(faults).chain(todos);
        self.text += "\n";
        for note in notes.filter(|note| seen.insert(note.clone())) {
            self.todos += usize::from(note.starts_with("TODO"));
            self.text += &comment(&note);
        }
        let table = group[0].draft.table(name) + &engines(starter, group);
        match unjudged {
            Some(_) => table.lines().for_each(|line| self.text += &format!("# {line}\n")),
            None => self.text += &table,
        }
        self.tests += usize::from(unjudged.is_none());
        let is_doubtful = group.iter().any(|one| one.todo == Some(DENIES_ORDINARY));
        self.doubtful.extend(is_doubtful.then(|| name.to_owned()));
        self.failing += usize::from(failure.is_some());
    }

    fn count_hooks(&mut self, starter: &Starter, observed: bool) {
        let mut faults = Vec::new();
        for (engine, subject) in starter.subjects.iter().enumerate() {
            let dropped = subject.reader.loaded.read.iter().filter(|file| file.hooks.is_empty());
            for file in dropped {
                let fatal = file.problems.iter().filter(|(_, fatal)| *fatal).take(1);
                self.broken.extend(
                    fatal.map(|(problem, _)| starter.without_root(&file.describe(problem))),
                );
            }
            for at in 0..subject.hooks.len() {
                let hook = starter.hook(engine, at);
                self.hooks += 1;
                self.reached += usize::from(hook.starts > 0);
                match fault(starter, engine, at) {
                    Some(fault) => faults.push(fault),
                    None if hook.starts > 0 || !observed => {}
                    None => self.unreached.push(unreached(hook, subject.reader.name)),
                }
            }
        }
        self.broken.extend(joined(faults, ""));
    }
}

fn settings(starter: &Starter) -> String {
    let TestFile { engines, plugins, home, readable, env, services, .. } = starter.settings;
    let mut keys: Keys = vec![("format", FORMAT.into())];
    let lists = [
        ("engines", engines),
        ("plugins", plugins),
        ("readable", readable),
        ("services", services),
    ];
    for (key, list) in lists {
        keys.extend((!list.is_empty()).then(|| (key, list.clone().into())));
    }
    keys.extend(home.iter().map(|home| ("home", home.as_str().into())));
    keys.extend((!env.is_empty()).then(|| ("env", env.clone().into())));
    draft::lines(&keys)
}

/// The drafts that say the same, in the order of their hooks in the configs.
fn groups(planned: &[Planned]) -> Vec<Vec<&Planned>> {
    let mut sorted: Vec<&Planned> = planned.iter().collect();
    sorted.sort_by_key(|one| (one.hooks.is_empty(), one.engine, one.hooks.first().copied()));
    let mut groups = Vec::<Vec<&Planned>>::new();
    for one in sorted {
        let is_alike = |other: &Planned| {
            other.draft == one.draft && other.unjudged.is_some() == one.unjudged.is_some()
        };
        match groups.iter_mut().find(|group| is_alike(group[0])) {
            Some(group) => group.push(one),
            None => groups.push(vec![one]),
        }
    }
    groups
}

/// The test's `engines`, if it is not for all. One that loads no hook gets every test, and fails.
fn engines(starter: &Starter, group: &[&Planned]) -> String {
    let subjects = starter.subjects.iter().enumerate();
    let (own, others): (Vec<_>, Vec<_>) =
        subjects.partition(|(engine, _)| group.iter().any(|one| one.engine == *engine));
    if others.iter().all(|(_, subject)| subject.reader.loaded.hooks.is_empty()) {
        return String::new();
    }
    let names = own.iter().map(|(_, subject)| Value::from(subject.reader.name));
    draft::lines(&vec![("engines", Value::Array(names.collect()))])
}

/// By what the hook does, where it does something, and otherwise by the action's fate.
fn name_of(starter: &Starter, group: &[&Planned]) -> String {
    let Planned { engine, draft, hooks, .. } = group[0];
    let says = |key: &str| Draft::expects(draft, key).is_some_and(Value::is_str);
    let deed = match () {
        () if says("rewrite") => "rewrites",
        () if says("continues") => "sends the agent on after",
        () if says("context") => "adds context to",
        () if says("notice") => "tells the user about",
        () if draft.expects("continues").is_some() => "lets the turn end after",
        () => return draft.name(),
    };
    let hook = hooks.first().map(|at| starter.hook(*engine, *at));
    format!("{} {deed} {}", hook.map_or("a hook".into(), called), draft.way.phrase())
}

/// The name of the last script that its command names, or else its event.
fn called(hook: &HookCoverage) -> String {
    let words = hook.command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let is_name = |name: &&str| {
        name.contains('.') && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
    };
    let mut names = words.filter_map(|word| Some(word.rsplit_once('/')?.1)).filter(is_name);
    names.next_back().map_or(format!("the {} hook", hook.event), str::to_owned)
}

fn unique(name: String, taken: &mut BTreeSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name} ({number})"));
    let mut candidates = [name.clone()].into_iter().chain(numbered);
    candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or(name.clone())
}

/// A hook's place and what is wrong with it, if it crashes or is not loaded.
fn fault(starter: &Starter, engine: usize, at: usize) -> Option<(String, String)> {
    let (subject, hook) = (&starter.subjects[engine], starter.hook(engine, at));
    let why = match &subject.hooks[at].1 {
        Some(why) => format!("it is not loaded, as {why}"),
        None => hook.why.clone().filter(|_| hook.state == HookState::Crashed)?,
    };
    let why = clip(&starter.without_root(&why), REASON_LIMIT);
    Some((hook.place(), format!("on {}: {why}", subject.reader.name)))
}

/// One sentence for all the hooks that have the same fault.
fn joined(faults: Vec<(String, String)>, start: &str) -> Vec<String> {
    let mut all = Vec::<(Vec<String>, String)>::new();
    for (place, why) in faults {
        match all.iter_mut().find(|(_, known)| *known == why) {
            Some((places, _)) if places.contains(&place) => {}
            Some((places, _)) => places.push(place),
            None => all.push((vec![place], why)),
        }
    }
    all.into_iter().map(|(places, why)| format!("{start}{} {why}", places.join(", "))).collect()
}

fn unreached(hook: &HookCoverage, engine: &str) -> String {
    let why = hook.why.as_deref().unwrap_or("no action that was tried starts it");
    format!("the hook at {}, on {}, has no test on {engine}: {why}", hook.place(), hook.trigger())
}

/// A command on one line, without its middle if it is long.
fn short(command: &str) -> String {
    text::without_middle(&command.split_whitespace().collect::<Vec<_>>().join(" "), 80)
}

/// Any text as lines of comment.
fn comment(note: &str) -> String {
    let (mut text, mut line) = (String::new(), String::from("#"));
    for word in text::line(note).split(' ') {
        if line.chars().count() + word.chars().count() >= WIDTH && line.len() > 3 {
            text += &format!("{}\n", std::mem::replace(&mut line, "#  ".into()));
        }
        line += &format!(" {word}");
    }
    text + &line + "\n"
}
