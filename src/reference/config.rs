//! Finds, loads and watches the hook configs.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use notify::{RecursiveMode, Watcher};

use super::seams::ConfigSource;
use super::sources::{self, Site, Source};
use super::{Context, Rules, matcher, trust};
use crate::contract::Place;
use crate::contract::source::{FILE_LIMIT, line_and_column, read_bounded};
use crate::dialect::{Configured, Dialect, Problem, ProblemKind};

/// A hook that the engine has loaded.
#[derive(Debug, Clone)]
pub(crate) struct Registered {
    pub configured: Configured,
    pub dialect: Dialect,
    pub place: Place,
    pub file: PathBuf,
    /// The line of its command, from 1.
    pub line: usize,
    /// Where it runs, unless hooks follow the shell.
    pub folder: PathBuf,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Loaded {
    pub hooks: Vec<Registered>,
    /// Every file that is or could be a config.
    pub files: Vec<PathBuf>,
    /// The files that were dropped whole.
    pub broken: Vec<PathBuf>,
    /// What the user should hear about.
    pub problems: Vec<String>,
}

pub(super) fn load(context: &Context) -> Loaded {
    let launch = &context.launch;
    let site = Site {
        project: launch.project.clone(),
        cwd: launch.cwd.clone(),
        home: Some(launch.home.clone()),
        hook_dirs: launch.hook_dirs.clone(),
        plugins: context.plugins.iter().map(|root| launch.project.join(root)).collect(),
    };
    survey(&site, &context.engine.dialect, &context.rules)
}

pub(super) fn survey(site: &Site, own: &Dialect, rules: &Rules) -> Loaded {
    let mut loaded = Loaded::default();
    let mut seen = BTreeSet::new();
    let mut all_disabled = false;
    for source in sources::list(site, own, rules) {
        // One file that is reached by two paths is read once.
        if seen.insert(source.file.canonicalize().unwrap_or_else(|_| source.file.clone())) {
            let disabled = loaded.read(&source, own, rules);
            all_disabled |=
                disabled && (source.place() == Place::User || rules.project_disables_user_hooks);
        }
        loaded.files.push(source.file);
    }
    let mut listed = BTreeSet::new();
    loaded.hooks.retain(|Registered { configured: hook, folder, .. }| {
        let first = listed.insert((
            hook.event.clone(),
            hook.matcher.clone(),
            hook.command.clone(),
            folder.clone(),
        ));
        !all_disabled && (first || rules.runs_duplicates)
    });
    loaded
}

impl Loaded {
    /// Adds one file's hooks, and says whether it switches hooks off.
    fn read(&mut self, source: &Source, own: &Dialect, rules: &Rules) -> bool {
        let text = match read_bounded(&source.file, FILE_LIMIT) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => return false,
            Err(error) => {
                self.problems.push(format!("{}: {error}", source.file.display()));
                self.broken.push(source.file.clone());
                return false;
            }
        };
        let layout = source.rule.layout.as_deref().and_then(|name| Dialect::builtin(name).ok());
        let dialect = layout.as_ref().unwrap_or(own);
        let mut parsed = dialect.parse_config(&text);
        parsed.hooks.retain(|hook| match matcher::matches(hook.matcher.as_deref(), "", rules) {
            Ok(_) => true,
            Err(message) => {
                parsed.problems.push(Problem {
                    kind: ProblemKind::BadMatcher,
                    span: hook.span.clone(),
                    message,
                });
                false
            }
        });
        let fatal = |problem: &Problem| {
            problem.kind == ProblemKind::Syntax || rules.drops_file_on.contains(&problem.kind)
        };
        for problem in &parsed.problems {
            if fatal(problem) || !matches!(problem.kind, ProblemKind::Bom | ProblemKind::Comment) {
                let (line, _) = line_and_column(&text, problem.span.start);
                self.problems.push(format!(
                    "{}:{line}: {}",
                    source.file.display(),
                    problem.message
                ));
            }
        }
        if parsed.problems.iter().any(fatal) {
            self.broken.push(source.file.clone());
            return false;
        }
        if !parsed.disabled {
            self.hooks.extend(parsed.hooks.into_iter().map(|configured| Registered {
                line: line_and_column(&text, configured.span.start).0,
                configured,
                dialect: dialect.clone(),
                place: source.place(),
                file: source.file.clone(),
                folder: source.folder.clone(),
            }));
        }
        parsed.disabled
    }
}

/// The hooks of a running session.
pub(super) struct Config {
    pub loaded: Loaded,
    source: Arc<dyn ConfigSource>,
    trusted: bool,
    changed: Arc<AtomicBool>,
    watcher: Option<notify::RecommendedWatcher>,
}

impl Config {
    pub fn open(source: Arc<dyn ConfigSource>, context: &Context) -> std::io::Result<Self> {
        let loaded = source.load(context);
        let trusted = trust::check(&loaded.hooks, context)?;
        if !trusted && loaded.hooks.iter().any(|hook| hook.place == Place::Project) {
            context.notice("this project is not trusted, so its hooks are skipped");
        }
        let changed = Arc::new(AtomicBool::new(false));
        let watcher =
            context.rules.reloads.then(|| watch(&loaded.files, changed.clone())).flatten();
        let mut config = Self { loaded: Loaded::default(), source, trusted, changed, watcher };
        config.adopt(loaded, context);
        Ok(config)
    }

    /// Takes in edits to the files, and says whether the hooks are now others.
    pub fn refresh(&mut self, context: &Context) -> bool {
        // With no watcher to be had, the files are read every time.
        let changed = self.changed.swap(false, Ordering::SeqCst) || self.watcher.is_none();
        if !context.rules.reloads || !changed {
            return false;
        }
        let mut fresh = self.source.load(context);
        if context.rules.keeps_last_good_config {
            let kept = self.loaded.hooks.iter().filter(|hook| fresh.broken.contains(&hook.file));
            fresh.hooks.extend(kept.cloned());
        }
        let before = std::mem::take(&mut self.loaded.hooks);
        self.adopt(fresh, context);
        !before.iter().map(|hook| &hook.configured).eq(self
            .loaded
            .hooks
            .iter()
            .map(|hook| &hook.configured))
    }

    fn adopt(&mut self, mut fresh: Loaded, context: &Context) {
        fresh.hooks.retain(|hook| self.trusted || hook.place != Place::Project);
        if context.rules.reports_config_problems {
            let new =
                fresh.problems.iter().filter(|problem| !self.loaded.problems.contains(problem));
            new.for_each(|problem| context.notice(&format!("hook config problem: {problem}")));
        }
        self.loaded = fresh;
    }
}

fn watch(files: &[PathBuf], changed: Arc<AtomicBool>) -> Option<notify::RecommendedWatcher> {
    let on_event = move |event: notify::Result<notify::Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            changed.store(true, Ordering::SeqCst);
        }
    };
    let mut watcher = notify::recommended_watcher(on_event).ok()?;
    // The folder, because editors replace a file rather than write to it.
    for folder in files.iter().filter_map(|file| file.parent()).filter(|folder| folder.is_dir()) {
        watcher.watch(folder, RecursiveMode::NonRecursive).ok()?;
    }
    Some(watcher)
}
