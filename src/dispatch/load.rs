//! Reads the config files, and decides by the rules which of their hooks count.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::config::{Loaded, Registered};
use super::parsed::{Configured, Problem, ProblemKind, Shape};
use super::rules::Duplicates;
use super::sources::{self, Base, Candidate, Gives, Site};
use super::{Rules, matcher};
use crate::contract::Place;
use crate::contract::source::{SourceError, read_bounded};
use crate::dialect::Dialect;

/// The largest config that is read. Real ones have a few kilobytes.
const CONFIG_LIMIT: u64 = 2 << 20;

/// How many of one file's problems the user hears about.
const PROBLEMS_SHOWN: usize = 20;

/// A config file that exists, with all that was found in it.
#[derive(Debug)]
pub(crate) struct ConfigFile {
    pub source: Candidate,
    pub text: String,
    /// The hooks that it lists, whether or not they load.
    pub hooks: Vec<Registered>,
    pub misplaced: Vec<Registered>,
    /// Each problem, and whether it costs the whole file.
    pub problems: Vec<(Problem, bool)>,
    /// Where it switches hooks off.
    pub disabled: Option<std::ops::Range<usize>>,
    /// It switches hooks on.
    pub enabled: bool,
    /// The names or commands of single hooks that it switches off, and where it lists them.
    pub disabled_hooks: Option<(Vec<String>, std::ops::Range<usize>)>,
    line_starts: Vec<usize>,
}

impl ConfigFile {
    /// Gives nothing for a file that does not exist.
    pub fn read(source: Candidate, own: &Dialect, rules: &Rules) -> Option<Self> {
        let (text, mut problems) = match read_bounded(&source.file, CONFIG_LIMIT) {
            Ok(bytes) => decode(&bytes),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return None;
            }
            Err(_) if source.file.metadata().is_ok_and(|file| file.len() > CONFIG_LIMIT) => {
                let message = format!("hookproof reads no config over {} MiB", CONFIG_LIMIT >> 20);
                (String::new(), vec![Problem::new(ProblemKind::TooLarge, 0..0, message)])
            }
            Err(error) => (
                String::new(),
                vec![Problem::new(ProblemKind::Unreadable, 0..0, error.to_string())],
            ),
        };
        let layout = source.rule.layout.as_deref().and_then(|name| Dialect::builtin(name).ok());
        let layout = layout.as_ref().unwrap_or(own);
        let specs = rules.dialects.iter().map(|(dialect, _)| &dialect.spec);
        let events = specs.flat_map(|spec| spec.events.keys().chain(&spec.other_events));
        let switches = switches(&source, own);
        let shape =
            Shape { events: events.cloned().collect(), switches, ..source.rule.shape.clone() };
        let unread = [ProblemKind::Unreadable, ProblemKind::TooLarge];
        let mut parsed = match problems.iter().any(|problem| unread.contains(&problem.kind)) {
            true => Default::default(),
            false => layout.parse_config(&text, &rules.grammar, &shape),
        };
        if source.rule.gives == Gives::Switches {
            (parsed.hooks, parsed.misplaced) = Default::default();
            parsed.problems.retain(|problem| problem.kind == ProblemKind::Syntax);
        }
        problems.extend(parsed.problems);
        let ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let mut file = Self {
            line_starts: std::iter::once(0).chain(ends).collect(),
            source,
            text,
            hooks: Vec::new(),
            misplaced: Vec::new(),
            problems: Vec::new(),
            disabled: parsed.disabled,
            enabled: parsed.enabled,
            disabled_hooks: parsed.disabled_hooks,
        };
        let register = |hook| file.register(hook, layout, rules);
        let misplaced = parsed.misplaced.into_iter().map(register).collect();
        (file.hooks, file.misplaced) =
            (parsed.hooks.into_iter().map(register).collect(), misplaced);
        problems.extend(file.hooks.iter().filter_map(|hook| matcher::problem(hook, rules)));
        file.problems =
            problems.into_iter().map(|p| (p.clone(), file.is_fatal(&p, rules))).collect();
        Some(file)
    }

    /// The line of a byte offset, from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    pub fn is_dropped(&self) -> bool {
        self.problems.iter().any(|(_, fatal)| *fatal)
    }

    fn register(&self, mut configured: Configured, layout: &Dialect, rules: &Rules) -> Registered {
        let source = &self.source;
        let rename = |name: &str| source.rule.renames.get(name).cloned().unwrap_or(name.to_owned());
        if let Some(matcher) = &mut configured.matcher {
            *matcher = matcher.split('|').map(rename).collect::<Vec<_>>().join("|");
        }
        configured.event = rename(&configured.event);
        let mut spoken = rules.dialects.iter().map(|(dialect, _)| dialect);
        let speaker =
            spoken.clone().find(|dialect| dialect.spec.events.contains_key(&configured.event));
        Registered {
            dialect: speaker.or(spoken.next()).unwrap_or(layout).clone(),
            place: source.place(),
            file: source.file.clone(),
            line: self.line(configured.span.start),
            folder: source.folder.clone(),
            plugin: (source.rule.under == Base::Plugin).then(|| source.base.clone()),
            configured,
        }
    }

    fn is_fatal(&self, problem: &Problem, rules: &Rules) -> bool {
        let kinds = self.source.rule.drops_file_on.as_ref().unwrap_or(&rules.drops_file_on);
        let strict = match (&rules.drops_file_only_under, &problem.event) {
            (Some(events), Some(event)) => events.contains(event),
            _ => true,
        };
        match problem.kind {
            ProblemKind::Unreadable | ProblemKind::TooLarge | ProblemKind::Syntax => true,
            ProblemKind::Utf16 => !rules.reads_utf_16,
            kind => strict && kinds.contains(&kind),
        }
    }

    /// Reports a linked worktree's hooks that are not among those of the main checkout.
    fn note_hooks_missing_from(&mut self, loaded: &[Registered]) {
        let Some(main) = &self.source.replaced_by else { return };
        for Registered { configured: hook, .. } in &self.hooks {
            if !loaded.iter().any(|other| other.file == *main && other.configured.runs_like(hook)) {
                let message = format!(
                    "in a linked worktree the hooks come from the main checkout, and `{}` does not \
                     give this one",
                    main.display()
                );
                let problem =
                    Problem::new(ProblemKind::NotInMainCheckout, hook.span.clone(), message);
                self.problems.push((Problem { event: Some(hook.event.clone()), ..problem }, false));
            }
        }
    }

    pub fn describe(&self, problem: &Problem) -> String {
        let (file, line) = (self.source.file.display(), self.line(problem.span.start));
        format!("{file}:{line}: {}", problem.message)
    }
}

/// The keys that switch hooks off in this file: those listed for it, or else the hook config's.
fn switches(source: &Candidate, own: &Dialect) -> Vec<Map<String, Value>> {
    if source.rule.gives == Gives::Hooks {
        return Vec::new();
    }
    let config = &own.spec.config;
    let listed = config.all_switches().filter(|switch| switch.file == source.rule.path);
    let listed: Vec<_> = listed.map(|switch| switch.keys).collect();
    if listed.is_empty() { Vec::from_iter(config.disable.clone()) } else { listed }
}

fn decode(bytes: &[u8]) -> (String, Vec<Problem>) {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let problem = str::from_utf8(bytes).err().map(|error| {
                let at = error.valid_up_to();
                Problem::new(ProblemKind::NotUtf8, at..at, "this is not UTF-8")
            });
            return (String::from_utf8_lossy(bytes).into_owned(), Vec::from_iter(problem));
        }
    };
    let units: Vec<u16> = bytes[2..].as_chunks().0.iter().copied().map(unit).collect();
    let problem = Problem::new(ProblemKind::Utf16, 0..0, "the file is UTF-16, not UTF-8");
    (String::from_utf16_lossy(&units), vec![problem])
}

pub(crate) fn survey(site: &Site, own: &Dialect, rules: &Rules) -> Loaded {
    let mut loaded = Loaded::default();
    let mut seen = BTreeSet::<PathBuf>::new();
    for source in sources::list(site, own, rules) {
        loaded.files.push(source.file.clone());
        let first = seen.insert(source.file.canonicalize().unwrap_or_else(|_| source.file.clone()));
        if !first && !rules.reads_linked_file_twice {
            continue;
        }
        let Some(mut file) = ConfigFile::read(source, own, rules) else { continue };
        file.note_hooks_missing_from(&loaded.hooks);
        loaded.add(file);
    }
    loaded.apply_switches(rules);
    if !rules.runs_duplicates {
        drop_duplicates(&mut loaded.hooks, rules.duplicates);
    }
    loaded
}

impl Loaded {
    /// Fails for a file that is beyond hookproof's own limit, of which no verdict can be given.
    pub fn check_limits(&self) -> Result<(), SourceError> {
        for file in &self.read {
            let mut problems = file.problems.iter().map(|(problem, _)| problem);
            if let Some(problem) = problems.find(|problem| problem.kind == ProblemKind::TooLarge) {
                let file = file.source.file.display().to_string();
                return Err(SourceError { file, place: None, cause: problem.message.clone() });
            }
        }
        Ok(())
    }

    /// Takes out the hooks that the files' switches turn off.
    fn apply_switches(&mut self, rules: &Rules) {
        let mut files: Vec<_> = self.read.iter().filter(|file| !file.is_dropped()).collect();
        // The narrower scope has the last word, in whichever order the hooks run.
        files.sort_by_key(|file| file.source.rule.under != Base::Home);
        let (mut all_off, mut project_off) = (false, false);
        for file in files {
            let rule = &file.source.rule;
            let reaches_user = rule.under == Base::Home || rules.project_disables_user_hooks;
            let off = file.disabled.is_some();
            if rule.disables_itself || (!reaches_user && rule.under != Base::Project) {
                self.hooks.retain(|hook| !off || hook.file != file.source.file);
            } else if off || file.enabled {
                *(if reaches_user { &mut all_off } else { &mut project_off }) = off;
            }
            for name in file.disabled_hooks.iter().flat_map(|(names, _)| names) {
                self.hooks.retain(|hook| {
                    let entry = &hook.configured;
                    entry.options.name.as_ref().unwrap_or(&entry.command) != name
                        || (hook.place == Place::User && !reaches_user)
                });
            }
        }
        self.hooks.retain(|hook| !(all_off || project_off && hook.place == Place::Project));
    }

    fn add(&mut self, file: ConfigFile) {
        use ProblemKind::*;
        let told = file.problems.iter().filter(|(problem, fatal)| {
            let harmless = matches!(
                problem.kind,
                Bom | Utf16 | NotUtf8 | Comment | MissingSetting | UnknownKey | Unmodelled | Latent
            );
            *fatal || !harmless
        });
        self.problems.extend(told.take(PROBLEMS_SHOWN).map(|(problem, _)| file.describe(problem)));
        if file.is_dropped() {
            self.broken.push(file.source.file.clone());
        } else if file.source.replaced_by.is_none() {
            let rival = file.source.rule.yields_to.as_ref().map(|path| file.source.base.join(path));
            let rivals = self.hooks.iter().filter(|hook| Some(&hook.file) == rival.as_ref());
            let taken: BTreeSet<String> =
                rivals.map(|hook| hook.configured.event.clone()).collect();
            let own = file.hooks.iter().filter(|hook| !taken.contains(&hook.configured.event));
            self.hooks.extend(own.cloned());
        }
        self.read.push(Arc::new(file));
    }
}

fn drop_duplicates(hooks: &mut Vec<Registered>, rule: Duplicates) {
    if rule == Duplicates::LastStays {
        hooks.reverse();
    }
    let (mut listed, mut named) = (BTreeSet::new(), BTreeSet::new());
    hooks.retain(|Registered { configured: hook, folder, file, plugin, .. }| {
        let options = &hook.options;
        let selection = (hook.event.clone(), hook.matcher.clone(), options.condition.clone());
        let run = (hook.command.clone(), options.arguments.clone(), folder.clone(), plugin.clone());
        let name_is_free = rule != Duplicates::NamesClash
            || options.name.is_none()
            || named.insert((selection.clone(), options.name.clone(), file.clone()));
        name_is_free && listed.insert((selection, options.name.clone(), run))
    });
    if rule == Duplicates::LastStays {
        hooks.reverse();
    }
}
