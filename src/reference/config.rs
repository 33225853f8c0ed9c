//! The hooks of a session: loaded once trusted, and watched for edits.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use notify::{RecursiveMode, Watcher};

use super::seams::ConfigSource;
use super::{Context, trust};
use crate::contract::Place;
use crate::dispatch::Site;
use crate::dispatch::Untrusted;
use crate::dispatch::{Loaded, survey};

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

/// The hooks of a running session.
pub(super) struct Config {
    pub loaded: Loaded,
    source: Arc<dyn ConfigSource>,
    trusted: bool,
    changed: Arc<AtomicBool>,
    watcher: Option<notify::RecommendedWatcher>,
}

impl Config {
    pub fn open(source: Arc<dyn ConfigSource>, context: &Context) -> io::Result<Self> {
        let loaded = source.load(context);
        let rules = &context.rules;
        let trusted =
            trust::check(&loaded.hooks, context)? || rules.untrusted == Untrusted::RunsHooks;
        let has_hooks = loaded.hooks.iter().any(|hook| hook.place == Place::Project);
        let refusal = match rules.untrusted {
            _ if rules.exits_on_broken_file && !loaded.broken.is_empty() => {
                Some(format!("a config cannot be read: {}", loaded.problems.join("; ")))
            }
            Untrusted::Exits if !trusted => Some("this folder is not trusted".to_owned()),
            Untrusted::Skips if !trusted && has_hooks => {
                context.notice("this project is not trusted, so its hooks are skipped");
                None
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            context.notice(&refusal);
            return Err(io::Error::other(refusal));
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
