//! Reads an engine's config files by its rules.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value};

use super::file::{self, ConfigFile, Content};
use super::front_matter;
use super::loaded::Loaded;
use super::parse::{Format, Parsed, parse, parse_front_matter, parse_manifest};
use super::problem::{Problem, ProblemKind};
use super::rules::{FileRule, LoadRules};
use super::sources::{self, Candidate, Gives, Site};
use crate::dialect::{Dialect, Syntax};
use crate::dispatch::handlers;
use crate::dispatch::hook::{Configured, Holder, Registered, Within};
use crate::dispatch::matching::{self, MatchRules};

pub(crate) struct Loader<'a> {
    /// The dialect that names the files and the switches.
    pub own: &'a Dialect,
    pub rules: &'a LoadRules,
    pub matching: &'a MatchRules,
    /// The dialects that the engine speaks to hooks, each with its rules for matchers. With none,
    /// a hook is spoken to in its file's dialect.
    pub spoken: Vec<(&'a Dialect, &'a MatchRules)>,
}

impl Loader<'_> {
    /// What the engine would load there if the project were trusted. Nothing is run.
    pub fn load(&self, site: &Site) -> Loaded {
        let (mut loaded, mut seen) = (Loaded::default(), BTreeSet::new());
        for source in sources::list(site, self.own, self.rules) {
            // Most Markdown files have no hooks, and are no config.
            loaded.files.extend(source.rule.within.is_none().then(|| source.file.clone()));
            // A path that cannot be resolved is no second way to a file.
            let repeated = source.file.canonicalize().is_ok_and(|real| !seen.insert(real));
            let is_linked = loaded.read.iter().all(|read| read.source.file != source.file);
            if repeated && !(is_linked && self.rules.reads_linked_file_twice) {
                continue;
            }
            let Some(mut file) = self.read(source) else { continue };
            loaded.files.extend(file.source.rule.within.map(|_| file.source.file.clone()));
            note_hooks_missing_from_main(&mut file, &loaded.hooks);
            let rule = &file.source.rule;
            let rival = self.own.spec.config.path(rule.scope).filter(|_| rule.yields);
            loaded.add(file, rival, self.rules);
        }
        loaded.apply_switches(self.rules);
        loaded.drop_stopped_events();
        loaded.drop_foreign_copies();
        loaded.drop_duplicates(self.rules.duplicates);
        for (hook, what) in loaded.unmodelled() {
            tracing::debug!(file = ?hook.file, line = hook.line, what, "not modelled");
        }
        loaded
    }

    /// Gives nothing for a file that does not exist, or for Markdown with no hooks.
    pub fn read(&self, source: Candidate) -> Option<ConfigFile> {
        let (text, parsed, mut problems) = match file::read(&source.file) {
            Content::Missing => return None,
            Content::Unread(_) if source.rule.within.is_some() => return None,
            Content::Unread(problem) => (String::new(), Parsed::default(), vec![problem]),
            Content::Text(text, _) if source.rule.unmodelled => {
                let problem = Problem::new(
                    ProblemKind::UnknownCost,
                    &(0..0),
                    "the engine reads this file too",
                );
                let problems = Vec::from_iter((!text.trim().is_empty()).then_some(problem));
                (text, Parsed::default(), problems)
            }
            Content::Text(text, mut problems) => {
                let parsed = self.parse(&text, &source)?;
                let minds_a_mark = Syntax::of(&source.file) == Syntax::Json
                    && source.rule.within.is_none()
                    && (source.rule.only_settings || source.gives != Gives::Switches);
                problems.retain(|problem| minds_a_mark || problem.kind != ProblemKind::Bom);
                (text, parsed, problems)
            }
        };
        problems.extend(parsed.problems);
        problems.extend(source.lacks.iter().map(|manifest| {
            let message = format!("the plugin has no `{manifest}`");
            Problem::new(ProblemKind::BadManifest, &(0..0), message)
        }));
        if source.rule.refuses_links && is_behind_link(&source) {
            let message = "the engine reads no project config that a symbolic link leads to";
            problems.push(Problem::new(ProblemKind::Unreadable, &(0..0), message));
        }
        let lacks_repository = self.rules.needs_repository
            && source.rule.scope.is_in_project()
            && !source.base.join(".git").exists();
        if lacks_repository && !parsed.hooks.is_empty() {
            let message = "the engine reads a project's hooks only at the root of a git repository";
            problems.push(Problem::new(ProblemKind::NoRepository, &(0..0), message));
        }
        let mut file = ConfigFile::new(source, text);
        file.switches = parsed.switches;
        file.misplaced = parsed.misplaced.into_iter().map(|h| self.register(h, &file)).collect();
        file.hooks = parsed.hooks.into_iter().map(|hook| self.register(hook, &file)).collect();
        problems.extend(file.hooks.iter().flat_map(|hook| self.problems_of(hook)));
        file.source.rule.disputes.iter().for_each(|dispute| dispute.note(&file, &mut problems));
        for problem in problems {
            let fatal = self.rules.is_fatal(&problem, &file.source.rule);
            tracing::debug!(fatal, "{:?}", file.describe(&problem));
            file.problems.push((problem, fatal));
        }
        tracing::debug!(file = ?file.source.file, hooks = file.hooks.len(), "read a config");
        Some(file)
    }

    fn parse(&self, text: &str, source: &Candidate) -> Option<Parsed> {
        let dialect = source.rule.dialect.as_ref().unwrap_or(self.own);
        let dialects = [dialect].into_iter().chain(self.spoken.iter().map(|(spoken, _)| *spoken));
        let events = dialects.flat_map(|d| d.spec.events.keys().chain(&d.spec.other_events));
        let format = Format {
            syntax: Syntax::of(&source.file),
            dialect,
            grammar: source.rule.grammar.as_ref().unwrap_or(&self.rules.grammar),
            rule: &source.rule,
            events: events.map(String::as_str).collect(),
            switches: self.switches(source),
        };
        let mut parsed = match source.rule.within {
            Some(_) => parse_front_matter(text, &format)?,
            None if source.is_manifest => {
                parse_manifest(text, &format, &self.rules.plugin, &source.base)
            }
            None => parse(text, &format),
        };
        if source.rule.only_settings {
            parsed.leave_hooks_unread();
        } else if source.gives == Gives::Switches {
            parsed.hooks.clear();
            parsed.misplaced.clear();
            parsed.problems.retain(|problem| problem.kind == ProblemKind::Syntax);
        }
        Some(parsed)
    }

    /// The keys that switch hooks off in this file: those listed for it, or else the hook config's.
    fn switches(&self, source: &Candidate) -> Vec<Map<String, Value>> {
        if source.gives == Gives::Hooks {
            return Vec::new();
        }
        let config = &self.own.spec.config;
        let listed = config.all_switches().filter(|switch| switch.file == source.path);
        let listed: Vec<_> = listed.map(|switch| switch.keys).collect();
        if listed.is_empty() { Vec::from_iter(config.disable.clone()) } else { listed }
    }

    fn register(&self, mut configured: Configured, file: &ConfigFile) -> Registered {
        let source = &file.source;
        rename(&mut configured, &source.rule);
        let mut spoken = self.spoken.iter().map(|(dialect, _)| *dialect);
        let speaker = spoken.clone().find(|d| d.spec.events.contains_key(&configured.event));
        let dialect = speaker.or(spoken.next()).or(source.rule.dialect.as_ref());
        let mut hook = Registered {
            dialect: dialect.unwrap_or(self.own).clone(),
            scope: source.rule.scope,
            file: source.file.clone(),
            line: file.line(configured.span.start),
            folder: source.folder.clone(),
            plugin: source.plugin.clone(),
            plugin_name: source.plugin_name.clone(),
            is_in_manifest: source.is_manifest,
            within: source
                .rule
                .within
                .map(|holder| Within { holder, names: names_of(holder, file) }),
            configured,
        };
        let rules = &self.rules.plugin;
        if rules.runs_inside && !rules.runs_outside_on.iter().any(|on| hook.is_on(*on)) {
            hook.folder = hook.plugin.clone().unwrap_or(hook.folder);
        }
        let declined = handlers::find(&hook.configured).err().map(|why| why.to_string());
        let filter = matching::unmodelled_filter(&hook);
        hook.configured.unmodelled.splice(..0, declined.into_iter().chain(filter));
        hook
    }

    /// What is wrong with a hook's matcher, and what about the hook is not modelled.
    fn problems_of(&self, hook: &Registered) -> Vec<Problem> {
        let entry = &hook.configured;
        let spoken = self.spoken.iter().find(|(dialect, _)| dialect.name() == hook.dialect.name());
        let bad = spoken.map_or(self.matching, |(_, rules)| rules).check(hook).err();
        let bad = bad.map(|e| Problem::new(e.kind(), &entry.matcher_span, e.to_string()));
        let unmodelled = (entry.unmodelled.iter())
            .map(|what| Problem::new(ProblemKind::Unmodelled, &entry.span, what));
        bad.into_iter().chain(unmodelled).map(|problem| problem.under(&entry.event)).collect()
    }
}

/// What an agent or a skill answers to, the fullest name first.
fn names_of(holder: Holder, file: &ConfigFile) -> Vec<String> {
    let source = &file.source;
    let table = front_matter::key(&file.text, "name").and_then(Result::ok);
    let given = table.as_ref().and_then(|table| table.get("name")?.text()).map(str::to_owned);
    // The path's part from the first `*` on, as in `git:review` for `commands/git/review.md`.
    let folder = source.base.join(source.path.split('*').next().unwrap_or(""));
    let inner = source.file.strip_prefix(folder).unwrap_or(&source.file).with_extension("");
    let by_path = inner.to_string_lossy().replace('/', ":");
    let mut names = match (holder, by_path.strip_suffix(":SKILL")) {
        (Holder::Agent, _) => vec![given.unwrap_or(by_path)],
        (Holder::Skill, Some(folder)) => [folder.to_owned()].into_iter().chain(given).collect(),
        (Holder::Skill, None) => vec![by_path],
    };
    if let Some(plugin) = &source.plugin_name {
        let full: Vec<_> = names.iter().map(|name| format!("{plugin}:{name}")).collect();
        names.splice(..0, full);
    }
    names
}

/// Whether the file, or a folder between it and its scope's, is a symbolic link.
fn is_behind_link(source: &Candidate) -> bool {
    source.file.ancestors().take_while(|path| *path != source.base).any(Path::is_symlink)
}

/// Gives a foreign file's event and tools the engine's own names.
fn rename(hook: &mut Configured, rule: &FileRule) {
    if rule.matchers_only_under.as_ref().is_some_and(|events| !events.contains(&hook.event)) {
        hook.matcher = None;
    }
    if let Some(matcher) = &mut hook.matcher {
        *matcher = Vec::from_iter(matcher.split('|').map(|name| rule.tool_name(name))).join("|");
    }
    if let Some(event) = rule.renames.get(&hook.event) {
        hook.event.clone_from(event);
    }
}

/// Reports a linked worktree's hooks that are not among those of the main checkout.
fn note_hooks_missing_from_main(file: &mut ConfigFile, loaded: &[Registered]) {
    let Some(main) = &file.source.replaced_by else { return };
    let message = format!(
        "in a linked worktree the hooks come from the main checkout, and `{}` does not give this one",
        main.display()
    );
    for Registered { configured: hook, .. } in &file.hooks {
        if !loaded.iter().any(|other| other.configured.runs_like(hook) && other.file == *main) {
            let problem = Problem::new(ProblemKind::NotInMainCheckout, &hook.span, &message);
            file.problems.push((problem.under(&hook.event), false));
        }
    }
}
