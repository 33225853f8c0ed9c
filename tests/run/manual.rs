//! Runs the manual's commands as a reader would, page by page.
//!
//! `cargo test` has no real agent, so an agent's emulation stands in for it.

use std::fs;
use std::path::Path;

use super::{Desk, HOOKPROOF, Outcome};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const EMULATED: [&str; 8] =
    ["claude-code", "codex", "gemini", "qwen", "copilot", "droid", "goose", "grok"];
/// What needs npm or a real agent, takes minutes, or stands for any value. `src/cli/tests.rs`
/// checks that such a command parses.
const NOT_RUN: [&str; 7] =
    ["engines install", "--surface", "--live", "--bin", "--all", "CLAUSE", "cargo "];

/// The line as it is run here, which exits with 0 if it did what the page says.
fn runnable(line: &str) -> Option<String> {
    let line = line.split(" # ").next().unwrap().trim();
    if line.starts_with("ci/") || NOT_RUN.iter().any(|words| line.contains(words)) {
        return None;
    }
    let on_agent = EMULATED.iter().any(|name| line.contains(&format!("--engine {name}")));
    if line.starts_with("hookproof run ") && names_an_agent_with_no_emulation(line) {
        return None;
    }
    let mut line = regex_lite::Regex::new(r"@[\d.]+").unwrap().replace_all(line, "").into_owned();
    if on_agent && line.starts_with("hookproof run ") && !line.contains("--emulated") {
        line += " --emulated";
    }
    // Agents break clauses, and so do the results that are kept of them.
    let may_fail = (on_agent && line.starts_with("hookproof run ")) || line.contains(" report ");
    Some(if may_fail && !line.contains("--baseline") { line + " || [ $? -eq 1 ]" } else { line })
}

fn names_an_agent_with_no_emulation(line: &str) -> bool {
    let names = line.split("--engine ").skip(1).filter_map(|rest| rest.split(' ').next());
    let mut folders = names.map(|name| Path::new(ROOT).join("agents").join(name));
    folders.any(|folder| folder.is_dir() && !folder.join("rules.toml").exists())
}

/// The lines of a page's `sh` blocks that are run.
fn commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap().replace("\\\n", " ");
    let blocks = text.split("```").skip(1).step_by(2).filter_map(|b| b.strip_prefix("sh\n"));
    let lines = blocks.filter(|block| !block.starts_with("#!")).flat_map(str::lines);
    lines.filter_map(runnable).collect()
}

/// Follows a page in a project that has hooks, beside the repository's examples and results.
fn follow(page: &str) {
    let desk = Desk::new();
    let setup = r#"cp -R "$0/examples" "$0/results" "$0/examples/guarded-project/." .
        rm hookproof.toml; mkdir bin docs; ln -s "$1" bin/hookproof
        cp examples/tiny-agent/agent.py .; cp examples/tiny-agent/manifest.toml my-agent.toml"#;
    assert!(desk.program("sh").args(["-ec", setup, ROOT, HOOKPROOF]).status().unwrap().success());

    let script = commands(page);
    assert!(!script.is_empty(), "{page} has nothing to run");
    let script = script.join("\n").replace(" && ", "\n");
    let mut shell = desk.program("sh");
    shell.env("PATH", format!("{}:/usr/bin:/bin", desk.path("bin").display()));
    let Outcome { code, stdout, stderr } = shell.args(["-exc", &script]).output().unwrap().into();
    assert_eq!(code, Some(0), "{page}\n{stdout}\n{stderr}");
}

macro_rules! pages {
    ($($test:ident: $page:literal,)+) => {
        $(#[test] fn $test() { follow($page); })+

        #[test]
        fn every_page_with_a_command_to_run_is_followed() {
            for entry in fs::read_dir(Path::new(ROOT).join("docs")).unwrap() {
                let page = format!("docs/{}", entry.unwrap().file_name().display());
                let runs = page.ends_with(".md") && !commands(&page).is_empty();
                assert!(!runs || [$($page),+].contains(&page.as_str()), "{page}");
            }
        }
    };
}

pages! {
    readme: "README.md",
    ci: "docs/ci.md",
    compatibility: "docs/compatibility.md",
    doctor: "docs/doctor.md",
    emulations: "docs/emulations.md",
    findings: "docs/findings.md",
    first_tests: "docs/first-tests.md",
    formats: "docs/formats.md",
    manifests: "docs/manifests.md",
    runbooks: "docs/runbooks.md",
    stress: "docs/stress.md",
    test_your_hooks: "docs/test-your-hooks.md",
    write_a_clause: "docs/write-a-clause.md",
}
