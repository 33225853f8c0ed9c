//! Keeps count of which configured hooks a project's tests have started.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::explain::what_broke;
use super::readers::Reader;
use crate::contract::{Evidence, HookCoverage, HookRun, HookState, ListedHook};
use crate::dialect::Dialect;
use crate::dispatch::{Registered, Skip};
use crate::judge::has_crashed;

/// One engine's hooks. The list comes from the configs, and each state from the evidence alone.
pub(crate) struct Coverage {
    pub hooks: Vec<HookCoverage>,
    /// For an engine with no emulation: the folder in which the live runs find its own hooks.
    own_folder: Option<PathBuf>,
    /// In a live run: the hooks that the tap has not yet been seen to look out for.
    unknown_to_tap: BTreeSet<usize>,
}

impl Coverage {
    /// The hooks of [`Reader::configured_hooks`], in that order.
    pub fn of(reader: &Reader, project: &Path) -> Self {
        let all = reader.configured_hooks().into_iter();
        let hooks = all.map(|(hook, why)| HookCoverage {
            why: why.or_else(|| unmodelled(hook)),
            ..entry(hook, project)
        });
        Self { hooks: hooks.collect(), own_folder: None, unknown_to_tap: BTreeSet::new() }
    }

    /// For an engine whose rules are not known.
    pub fn unlisted(dialect: &Dialect) -> Self {
        let folder = Path::new(&dialect.spec.config.project).iter().take(1).collect();
        Self { hooks: Vec::new(), own_folder: Some(folder), unknown_to_tap: BTreeSet::new() }
    }

    /// Drops the emulation's reasons, which say nothing about a live run.
    pub fn for_live_run(mut self) -> Self {
        self.hooks.iter_mut().for_each(|hook| hook.why = None);
        Self { unknown_to_tap: (0..self.hooks.len()).collect(), ..self }
    }

    pub fn finish(mut self) -> Vec<HookCoverage> {
        for at in self.unknown_to_tap {
            self.hooks[at].note(HookState::Unwatched, None);
        }
        self.hooks
    }

    /// The place in the list of an entry that a run has named.
    pub fn find(&self, listed: &ListedHook) -> Option<usize> {
        let in_file = || self.hooks.iter().enumerate().filter(|(_, hook)| hook.file == listed.file);
        let is_alike = |hook: &HookCoverage| {
            (hook.line, &hook.event, &hook.matcher, &hook.filter)
                == (listed.line, &listed.event, &listed.matcher, &listed.filter)
        };
        // In a copy of the project, a path that has been respelt moves what follows it.
        let mut alike = in_file().filter(|(_, hook)| is_alike(hook));
        let is_complete = self.own_folder.is_none();
        let only_alike = alike.next().filter(|_| is_complete && alike.next().is_none());
        in_file().find(|(_, hook)| hook.offset == listed.offset).or(only_alike).map(|(at, _)| at)
    }

    pub fn add(&mut self, evidence: &Evidence) {
        for listed in &evidence.config.hooks {
            self.find(listed).map(|at| self.unknown_to_tap.remove(&at));
            let is_own =
                self.own_folder.as_ref().is_some_and(|f| Path::new(&listed.file).starts_with(f));
            // A plugin that is code has no event, and may lie anywhere.
            let is_code = listed.event.is_empty();
            if is_own || is_code || (listed.unwatched && self.find(listed).is_some()) {
                let hook = self.found_or_added(listed);
                hook.note(if listed.unwatched { HookState::Unwatched } else { hook.state }, None);
            }
        }
        for run in evidence.hook_runs() {
            self.add_run(run);
        }
    }

    fn add_run(&mut self, run: &HookRun) {
        let Some(listed) = &run.listed else { return };
        if !run.alike.is_empty() {
            let why = "another entry has the same command, and their runs look alike";
            for listed in run.alike.iter().chain([listed]) {
                self.found_or_added(listed).note(HookState::Unwatched, Some(why.into()));
            }
            return;
        }
        let hook = self.found_or_added(listed);
        hook.starts += 1;
        match is_broken(run) {
            true => hook.note(HookState::Crashed, Some(what_broke(run))),
            false => hook.note(HookState::Ran, None),
        }
    }

    /// A hook may come from a config that a test has put in place.
    fn found_or_added(&mut self, listed: &ListedHook) -> &mut HookCoverage {
        let at = self.find(listed).unwrap_or_else(|| {
            let ListedHook { file, line, offset, event, matcher, filter, command, .. } =
                listed.clone();
            let rest = HookCoverage::default();
            self.hooks.push(HookCoverage {
                file,
                line,
                offset,
                event,
                matcher,
                filter,
                command,
                ..rest
            });
            self.hooks.len() - 1
        });
        &mut self.hooks[at]
    }
}

/// Whether a hook broke down, or gave an answer that its engine refuses.
pub(crate) fn is_broken(run: &HookRun) -> bool {
    has_crashed(run) || run.is_refused()
}

fn unmodelled(hook: &Registered) -> Option<String> {
    let entry = &hook.configured;
    let is_run = entry.is_command() || ["http", "prompt"].contains(&entry.kind.as_str());
    let what = entry.unmodelled.first().filter(|_| !is_run)?;
    Some(format!("the emulation does not run {what}"))
}

fn entry(hook: &Registered, project: &Path) -> HookCoverage {
    let entry = &hook.configured;
    HookCoverage {
        file: hook.file.strip_prefix(project).unwrap_or(&hook.file).display().to_string(),
        line: hook.line,
        offset: entry.span.start,
        event: entry.event.clone(),
        matcher: entry.matcher.clone(),
        filter: entry.options.condition.clone(),
        command: match entry.is_command() {
            true => entry.command.clone(),
            false => format!("a hook of the type `{}`", entry.kind),
        },
        ..HookCoverage::default()
    }
}

impl Reader {
    /// Each hook that the project lists for this engine, with why it is not loaded if it is not.
    pub fn configured_hooks(&self) -> Vec<(&Registered, Option<String>)> {
        let (loaded, engine) = (&self.loaded, self.name);
        let mut all: Vec<_> = loaded.hooks.iter().map(|hook| (hook, None)).collect();
        for (hook, skip) in &loaded.skipped {
            let why = match skip {
                Skip::Duplicate => continue,
                Skip::SwitchedOff => "a setting switches it off".to_owned(),
                Skip::Yields(file) => format!("`{file}` lists the same event"),
                Skip::EventStopped => "a matcher under its event is no string".to_owned(),
                Skip::NameTaken => "an earlier hook has the same name".to_owned(),
            };
            all.push((hook, Some(why)));
        }
        // Another engine's file may well hold hooks that are not for this one.
        for file in loaded.read.iter().filter(|file| self.owns(file)) {
            let fatal = file.problems.iter().find(|(_, fatal)| *fatal);
            if let Some((problem, _)) = fatal {
                let why = format!("{engine} drops the file: {}", problem.message);
                all.extend(file.hooks.iter().map(|hook| (hook, Some(why.clone()))));
            }
            let why =
                format!("it stands where {engine} does not look; `hookproof doctor` says more");
            all.extend(file.misplaced.iter().map(|hook| (hook, Some(why.clone()))));
        }
        for hook in self.strays.iter().flat_map(|file| file.hooks.iter().chain(&file.misplaced)) {
            all.push((hook, Some(format!("{engine} never reads this file"))));
        }
        all.sort_by_key(|(hook, _)| (&hook.file, hook.configured.span.start));
        all
    }
}
