//! `hookproof init`.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::Exit;
use super::playing::PlayArgs;
use super::test::{
    EngineArgs, Job, Players, Project, Ran, Runner, Unconfined, file_in, project_root,
};
use super::try_out::pair;
use crate::contract::{CaseResult, Results};
use crate::doctor::{self, Severity};
use crate::report::style::{BAD, NOTICE, paint};
use crate::report::text::{self, count};
use crate::sandbox::quote;
use crate::testfile::{Page, Reader, Stage, Starter, TestFile, check_env, settings_for};

const EXAMPLES: &str = "\
It runs your hooks on emulated agents, confined, and writes a test for each with what it does today.

Example:
  hookproof init && hookproof test";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The project's root
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// An engine to write tests for; may be repeated [default: each that the project is meant for]
    #[arg(long, value_name = "NAME")]
    engine: Vec<String>,
    /// A folder of the project to lay over each test's HOME, for user-level hooks
    #[arg(long, value_name = "DIR")]
    home: Option<String>,
    /// A further path that hooks may read; may be repeated
    #[arg(long, value_name = "PATH")]
    readable: Vec<String>,
    /// A variable for the hooks; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// A command that starts a server for HTTP hooks; may be repeated
    #[arg(long, value_name = "CMD")]
    service: Vec<String>,
    /// Where nothing confines the hooks, run them all the same, in a copy of the project
    #[arg(long)]
    unconfined: bool,
    /// Also if they lead to real files outside that copy
    #[arg(long, requires = "unconfined")]
    allow_outside: bool,
}

pub(crate) fn main(args: Args) -> anyhow::Result<Exit> {
    let (root, path) = (project_root(&args.dir)?, file_in(&args.dir));
    ensure!(path.symlink_metadata().is_err(), "{}", is_taken(&path));
    let project = Project::new(root.clone(), args.settings(&root)?);
    let meant = |reader: &&Reader| project.file.engines.iter().any(|name| name == reader.name);
    let readers: Vec<&Reader> = project.readers.iter().filter(meant).collect();
    if readers.is_empty() {
        super::warn("found no hook config here, so there is nothing to test yet");
    }
    super::print(&readers.iter().map(|reader| loads(reader, &root)).collect::<String>())?;
    let Some(page) = args.page(&project, &readers)? else {
        super::warn("interrupted; nothing was written");
        return Ok(Exit::Unjudged);
    };
    match write_new(&path, &root, &page.text) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!(is_taken(&path)),
        other => other.with_context(|| format!("cannot write {}", path.display()))?,
    }
    super::print(&args.summary(&page, &root, &path))?;
    Ok(Exit::Success)
}

impl Args {
    /// The top of the test file.
    fn settings(&self, root: &Path) -> anyhow::Result<TestFile> {
        let mut file = settings_for(root, self.home.as_ref().map(|home| root.join(home)));
        if !self.engine.is_empty() {
            EngineArgs::emulations(&Vec::from_iter(self.engine.iter().map(String::as_str)))?;
            file.engines.clone_from(&self.engine);
        }
        file.env.extend(self.env.clone());
        check_env(&file.env).map_err(anyhow::Error::msg)?;
        let (readable, services) = (self.readable.clone(), self.service.clone());
        Ok(TestFile { home: self.home.clone(), readable, services, ..file })
    }

    /// The file to write, unless the work was interrupted.
    fn page(&self, project: &Project, readers: &[&Reader]) -> anyhow::Result<Option<Page>> {
        let starter = || Starter::new(&project.root, &project.file, readers);
        if readers.is_empty() {
            return Ok(Some(starter().without_running()));
        }
        let unconfined = match (self.unconfined, self.allow_outside) {
            (false, _) => Unconfined::Never,
            (true, false) => Unconfined::InCopy,
            (true, true) => Unconfined::Anyhow,
        };
        let playing = &PlayArgs::once(false);
        let runner = Runner { project, playing, live: false, stress: false, unconfined };
        let names: Vec<&str> = readers.iter().map(|reader| reader.name).collect();
        let mut found = EngineArgs::emulations(&names)?;
        let observe = async |players: &mut Players| starter().observe(players).await;
        Ok(match runner.run(&mut found, &mut Results::default(), observe)? {
            Ran::Done(page) => Some(page),
            Ran::Interrupted => None,
            Ran::Refused(why) => {
                let advice = if self.unconfined { "" } else { "; `--unconfined` runs them anyway" };
                super::warn(&format!("no hook was run, as {why}{advice}"));
                Some(starter().without_running())
            }
        })
    }

    fn summary(&self, page: &Page, root: &Path, path: &Path) -> String {
        let mut out = String::new();
        for (style, label, all) in [
            (BAD, "broken", &page.broken),
            (NOTICE, "no test", &page.unreached),
            (NOTICE, "check that this is meant", &page.doubtful),
        ] {
            for sentence in all {
                let sentence = text::for_log(&text::line(sentence));
                out += &format!("{}: {sentence}\n", paint(style, label));
            }
        }
        let dir = match self.dir.to_string_lossy().as_ref() {
            "." => String::new(),
            dir => format!(" {}", quote(dir)),
        };
        let mut lines = Vec::new();
        if let errors @ 1.. = doctor::examine(root, &[]).map_or(0, |r| r.count(Severity::Error)) {
            lines.push(format!("`hookproof doctor{dir}` finds {}", count(errors, "error")));
        }
        let (tests, todos) = (count(page.tests, "test"), count(page.todos, "TODO"));
        lines.push(format!("wrote {}, with {tests} and {todos}", path.display()));
        if page.reached > 0 {
            lines.push(format!(
                "the tests reach {} of {}",
                page.reached,
                count(page.hooks, "hook")
            ));
        }
        if page.failing > 0 {
            lines.push(format!("{} will fail, as the file says", count(page.failing, "test")));
        }
        lines.push(format!("next, run `hookproof test{dir}`"));
        lines.iter().fold(out, |out, line| out + &text::for_log(&text::line(line)) + "\n")
    }
}

impl Stage for Players {
    async fn play(&mut self, tests: &[(usize, TestFile)]) -> Vec<CaseResult> {
        let jobs = tests.iter().map(|(engine, file)| {
            let test = file.tests.last().expect("a draft's file ends with its test");
            Job { engine: *engine, file, test, stress: None }
        });
        self.play_all(&jobs.collect::<Vec<_>>()).await
    }
}

/// Such as "codex loads 2 hooks from .codex/hooks.json".
fn loads(reader: &Reader, root: &Path) -> String {
    let hooks = &reader.loaded.hooks;
    let files = hooks.iter().map(|hook| &hook.file).chain(&reader.loaded.broken);
    let mut files: Vec<_> =
        files.map(|file| file.strip_prefix(root).unwrap_or(file).display().to_string()).collect();
    files.dedup();
    let from = if files.is_empty() { String::new() } else { format!(" from {}", files.join(", ")) };
    let line = format!("{} loads {}{from}", reader.name, count(hooks.len(), "hook"));
    text::for_log(&text::line(&line)) + "\n"
}

fn is_taken(path: &Path) -> String {
    format!("{} exists already, and is left as it is", path.display())
}

/// Writes all of the text or none, and never over a file.
fn write_new(path: &Path, folder: &Path, text: &str) -> std::io::Result<()> {
    let permissions = PermissionsExt::from_mode(0o644);
    let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist_noclobber(path).map(drop).map_err(|error| error.error)
}
