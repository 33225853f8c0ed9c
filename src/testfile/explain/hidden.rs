//! Finds what a failed test's hooks wanted of this machine and could not see.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::contract::source::{decode, read_bounded};
use crate::contract::{CaseResult, HookRun, Verdict};
use crate::run::workers::ProjectView;
use crate::sandbox::paths::{folder_of, is_system, normalised};

/// A path from the root or from HOME.
const PATH: &str = r#"(?:^|[\s"'`=(!‘])((?:~|\$HOME|\$\{HOME\})?"?/[^\s"'`:;,()<>|&*’]+)"#;
/// A line that needs the files that it names. Elsewhere a path may be only a guard's pattern.
const NEEDS_FILES: &str = r"^#!|(?:^|[\s;&|(])(?:\[\[?|test|\.|source|cat)\s";
/// What stands ahead of a path in a sandbox's HOME.
const SANDBOX_HOME: &str = r"^.*?/hookproof-.*?/home/";
const SCRIPT_LIMIT: u64 = 256 << 10;
const MOST_NAMED: usize = 3;

pub(crate) struct Hidden {
    pub view: ProjectView,
    pub is_confined: bool,
}

impl Hidden {
    /// Adds each such path to a result, with the line of the test file that would show it.
    pub fn explain(&self, result: &mut CaseResult, readable: &[String]) {
        let Some(evidence) = &result.evidence else { return };
        if !matches!(result.verdict, Verdict::Fail | Verdict::Error) {
            return;
        }
        let wanted = evidence.hook_runs().flat_map(|run| self.wanted_by(run));
        let hidden: BTreeSet<String> =
            wanted.filter_map(|path| self.name_if_hidden(&path)).collect();
        let hidden: Vec<String> = hidden.into_iter().take(MOST_NAMED).collect();
        if hidden.is_empty() {
            return;
        }
        let list = toml::Value::from([readable, &hidden].concat());
        let advice = format!(
            "a hook names `{}`, which this machine has and tests do not see; to show it, put \
             `readable = {list}` at the top of hookproof.toml",
            hidden.join("` and `")
        );
        let place = result.details.iter().position(|(label, _)| label == "fix");
        result.details.insert(place.unwrap_or(result.details.len()), ("hidden".into(), advice));
    }

    /// The paths in a hook's command, its scripts and its output, but for those that it was asked about.
    fn wanted_by(&self, run: &HookRun) -> Vec<String> {
        let mut text = run.hook.clone();
        for outcome in run.outcome.iter() {
            text.extend(["\n", &outcome.stderr, "\n", &outcome.stdout]);
        }
        let needs_files = pattern(NEEDS_FILES);
        for script in self.scripts_of(&run.hook) {
            let lines = script.lines().filter(|line| needs_files.is_match(line));
            text.extend(lines.flat_map(|line| ["\n", line]));
        }
        let path = pattern(PATH);
        let found = path.captures_iter(&text).map(|found| found[1].replace('"', ""));
        let found = found.map(|path| path.trim_end_matches('.').to_owned());
        found.filter(|path| !run.stdin.contains(path)).collect()
    }

    /// The texts of the project's files that a command names.
    fn scripts_of(&self, command: &str) -> Vec<String> {
        let mut scripts = Vec::new();
        for word in shlex::split(command).unwrap_or_default() {
            // What stands for the project's root comes first, as in `$CLAUDE_PROJECT_DIR/guard.sh`.
            let inside = word.strip_prefix('$').and_then(|rest| rest.split_once('/'));
            let file = self.view.root.join(inside.map_or(word.as_str(), |(_, path)| path));
            if file.starts_with(&self.view.checkout) {
                scripts.extend(read_bounded(&file, SCRIPT_LIMIT).map(|bytes| decode(&bytes).0));
            }
        }
        scripts
    }

    /// The entry of `readable` for a path, or for its folder if the file is yet to be written.
    fn name_if_hidden(&self, path: &str) -> Option<String> {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| path.strip_prefix(home));
        let in_home = in_home.or_else(|| Some(&path[pattern(SANDBOX_HOME).find(path)?.end()..]));
        match in_home {
            Some(rest) => {
                let home = std::env::home_dir()?.canonicalize().ok()?;
                let real = existing(&home.join(rest))?;
                let rest = real.strip_prefix(&home).ok().filter(|_| real != home)?;
                let mut links = self.view.home_links.iter().chain(&self.view.tool_links);
                let is_shown = links.any(|(place, _)| rest.starts_with(place));
                (!is_shown).then(|| format!("~/{}", rest.display()))
            }
            None => {
                let real = existing(Path::new(path)).filter(|_| self.is_confined)?;
                let (view, is_top) = (&self.view, real.components().count() < 3);
                let others = view.readable.iter().chain(&view.layered).map(PathBuf::as_path);
                // A folder above something that is shown exists inside too.
                let is_shown = (view.trees().chain(others))
                    .any(|tree| real.starts_with(tree) || tree.starts_with(&real));
                let holds_home = std::env::home_dir().is_some_and(|home| home.starts_with(&real));
                (!is_shown && !is_top && !holds_home && !is_system(&real))
                    .then(|| real.display().to_string())
            }
        }
    }
}

fn existing(path: &Path) -> Option<PathBuf> {
    let path = normalised(path);
    [&path, folder_of(&path)].into_iter().find(|path| path.exists()).map(Path::to_owned)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}
