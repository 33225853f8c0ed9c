//! What `ci/fuzz` feeds, one function for each parser. Each takes any bytes and must not panic.
//! No ordinary build has this module.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::LazyLock;

use crate::agent::Manifest;
use crate::contract::source::Source;
use crate::contract::{Evidence, Suite};
use crate::dialect::{Dialect, HookEntry, shell_body};
use crate::dispatch::Configured;
use crate::dispatch::{Registered, understand};
use crate::doctor::{self, render};
use crate::reference::Reference;
use crate::report::baseline::{Baseline, bless};
use crate::report::gate::Gate;
use crate::report::{github, human, json, junit, markdown};
use crate::run::preview;
use crate::sandbox::process::Output;
use crate::testfile::TestFile;

static EMULATIONS: LazyLock<Vec<Reference>> = LazyLock::new(|| {
    Reference::emulations().map(|name| Reference::emulating(name).unwrap()).collect()
});
static SCRIPTS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| Suite::builtin().scripts);

/// Gives `input` to the parser of this name.
pub fn feed(parser: &str, input: &[u8]) {
    let source = Source::new("input", &String::from_utf8_lossy(input));
    // The length picks the engine, so that a sample needs no header.
    let engine = &EMULATIONS[input.len() % EMULATIONS.len()];
    match parser {
        "config" => config(engine, input),
        "command" => command(engine, &source.text),
        "answer" => answer(engine, input),
        "clause" => clause(engine, &source),
        "manifest" => manifest(&source),
        "stored" => stored(&source),
        other => panic!("there is no parser `{other}`"),
    }
}

/// An agent's hook config, as `doctor` and the emulations read it.
fn config(engine: &Reference, input: &[u8]) {
    let project = tempfile::tempdir().unwrap();
    let file = project.path().join(&engine.description.dialect.spec.config.project);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, input).unwrap();
    let report = doctor::examine_for(project.path(), &EMULATIONS, std::slice::from_ref(engine));
    let Ok(report) = report else { return };
    assert!(!render::human(&report, false).contains('\u{1b}'));
    render::sarif(&report);
}

/// A hook's matcher and, after the first line, its shell command.
fn command(engine: &Reference, text: &str) {
    let (matcher, command) = text.split_once('\n').unwrap_or(("", text));
    let dialect = &engine.description.dialect;
    let mut guards = dialect.spec.events_for(crate::contract::Event::PreTool, None);
    let entry = HookEntry {
        event: guards.next().map(|(name, _)| name.to_owned()).unwrap_or_default(),
        matcher: Some(matcher.to_owned()),
        command: command.to_owned(),
        ..HookEntry::default()
    };
    config(engine, dialect.render(&[entry]).as_bytes());
}

/// What a hook prints, and what it is given.
fn answer(engine: &Reference, input: &[u8]) {
    let dialect = &engine.description.dialect;
    for (name, event) in &dialect.spec.events {
        dialect.decode(name, input);
        let hook = Registered {
            configured: Configured { event: name.clone(), ..Configured::default() },
            dialect: dialect.clone(),
            scope: Default::default(),
            file: "config".into(),
            line: 1,
            folder: "/".into(),
            plugin: None,
            plugin_name: None,
            is_in_manifest: false,
            within: None,
        };
        for (code, on) in [0, 1, 2].into_iter().zip(event.on.iter().cycle()) {
            let status = Some(ExitStatus::from_raw(code << 8));
            let output = Output { status, stdout: input.into(), stderr: input.into() };
            understand(&hook, *on, &Ok(output), &engine.rules);
        }
    }
}

/// A clause with its placeholders, as far as its sandbox's files and a verdict on no evidence.
fn clause(engine: &Reference, source: &Source) {
    let mut suite = Suite { clauses: Vec::new(), scripts: SCRIPTS.clone() };
    if suite.add(Path::new("area/name.toml"), source).is_err() {
        return;
    }
    let clause = &suite.clauses[0];
    for (index, case) in clause.cases.iter().enumerate() {
        let _ = preview(case, &engine.description, &suite.scripts, Path::new("/sandbox"));
        crate::judge::judge(&clause.cases[index], &Evidence::default());
    }
}

/// A manifest or a dialect, with their templates.
fn manifest(source: &Source) {
    let manifest = serde_json::json!({"file": source.name, "text": source.text});
    let manifest = serde_json::from_value::<Manifest>(manifest).ok();
    let own = manifest.and_then(|manifest| Some(manifest.describe(None, None).ok()?.dialect));
    let Some(dialect) = own.or_else(|| Dialect::from_source(source).ok()) else { return };
    for (name, event) in &dialect.spec.events {
        dialect.render(&[HookEntry {
            event: name.clone(),
            timeout: Some(1),
            ..Default::default()
        }]);
        dialect.decode(name, dialect.payload(event, &BTreeMap::new()).to_string().as_bytes());
        event.answers.values().for_each(|form| drop(shell_body(form, name)));
    }
}

/// A test file, a baseline or a result file, and the reports that are made from those.
fn stored(source: &Source) {
    let _ = TestFile::parse(source);
    let baseline = Baseline::parse(source).ok();
    let sample = || Source::new("sample", include_str!("../tests/formats/results-1.json"));
    let results = match &baseline {
        Some(_) => json::parse(&sample()),
        None => json::parse(source),
    };
    let Ok(results) = results else { return };
    let gate = Gate::new(&results, baseline.as_ref());
    let _ = (human::full(&gate), github::annotations(&gate), markdown::write(&gate));
    junit::write(&gate).unwrap();
    assert_eq!(json::parse(&Source::new("", &json::write(&results).unwrap())).unwrap(), results);
    if let Ok(Some(blessed)) = bless("input", baseline.as_ref(), &results) {
        Baseline::parse(&blessed.source).unwrap();
    }
}

#[test]
fn each_parser_takes_the_stored_samples_and_what_the_fuzzer_has_found() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    for parser in ["config", "command", "answer", "clause", "manifest", "stored"] {
        let folders = [root.join("formats"), root.join("fuzzed").join(parser)];
        let files = folders.iter().flat_map(fs::read_dir).flatten();
        let fed = files.map(|file| feed(parser, &fs::read(file.unwrap().path()).unwrap()));
        assert!(fed.count() > 0);
    }
}
