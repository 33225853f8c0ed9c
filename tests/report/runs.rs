//! The gate and the formats over real runs of the reference engine.

use std::os::unix::fs::symlink;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use super::{Folder, Ran, cases, repository};

const NOISY_CLAUSE: &str = r#"
format = 1
level = "must"
statement = "This fails, to show what its hook printed."

[[case]]
name = "noisy"
hooks = [{ on = "pre-tool", tool = "shell", script = "noisy.sh" }]
turns = [{ calls = [{ shell = "touch control" }, { shell = "touch guarded" }] }]
control = [{ file = "control", exists = true }]
expect = [{ file = "guarded", exists = true }]
"#;

const NOISY_HOOK: &str = r#"#!/bin/sh
. "${0%/*}/lib.sh"
only_for guarded
exit_2 "$(printf '</script>]]>|\n::error::forged\n##[error]\033[31m\377end')"
"#;

#[test]
fn what_a_hook_prints_stays_text_in_every_format() {
    let folder = Folder::new();
    folder.write("suite/mine/noise.toml", NOISY_CLAUSE);
    folder.write("suite/noisy.sh", NOISY_HOOK);
    let files = "--output a.json --output a.xml --output a.md --output a.html";
    let run = format!("run mine --suite suite --dialect claude-code --format github {files}");
    let log = folder.run(&run).expect(1, "1 case failed").stdout;
    let [json, xml, markdown, page] = ["a.json", "a.xml", "a.md", "a.html"].map(|f| folder.read(f));
    assert!(json.contains("\\u001b[31m\u{fffd}end"), "{json}");
    assert!(page.contains("]]&gt;|") && page.contains("\\x1b&#91;31m\u{fffd}end"), "{page}");
    assert_eq!(page.matches("</script>").count(), 1);
    assert!(!xml.contains("]]>"));
    for text in [log, json, xml, markdown, page] {
        assert!(!text.contains('\x1b') && !text.contains("##["), "{text}");
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::error::")), "{text}");
    }
}

#[test]
fn three_real_shards_merged_give_the_verdicts_of_one_run_in_its_order() {
    let folder = Folder::new();
    let run = "run deny.blocks-shell deny.by-exit-code failure.exit-1 once.response";
    let whole = folder.run(&format!("{run} --format json --baseline new.toml --bless"));
    for part in 1..=3 {
        folder
            .run(&format!("{run} --shard {part}/3 --output {part}.json --baseline new.toml"))
            .expect(0, "no difference");
    }
    let merged = folder.run("report 2.json 3.json 1.json --format json --baseline new.toml");
    let verdicts = |ran: Ran| {
        let mut results = ran.expect(0, "no difference").json();
        // Midnight may fall between the runs.
        results["provenance"]["date"].take();
        for run in results["runs"].as_array_mut().unwrap() {
            let kept =
                |case: &mut Value| json!(["clause", "case", "verdict", "value"].map(|k| &case[k]));
            run["results"] = cases(run).iter_mut().map(kept).collect();
        }
        results
    };
    assert_eq!(verdicts(merged), verdicts(whole));
}

#[test]
fn an_entry_that_names_no_case_fails_a_whole_run_until_it_is_blessed_away() {
    let folder = Folder::new();
    let list = folder.run("list --format json").json();
    let passes = list["clauses"].as_array().unwrap().iter().flat_map(|clause| {
        clause["cases"].as_array().unwrap().iter().map(|case| {
            json!({"clause": clause["id"], "case": case, "verdict": "pass", "message": "", "duration_ms": 1})
        })
    });
    folder.edited("r.json", |run| run["results"] = passes.collect());
    let gate = "report r.json --baseline new.toml";
    folder.run(&format!("{gate} --bless")).expect(0, "0 changes");
    let clean = folder.read("new.toml");
    let table = "[expect.claude-code]\n";
    let entry = format!("{table}\"deny.gone/old\" = {{ verdict = \"fail\" }}\n");
    folder.write("new.toml", clean.replace(table, &entry));
    folder.run(gate).expect(1, "stale[deny.gone/old]").expect(1, "new.toml:11");
    folder.run(&format!("{gate} --format junit")).expect(1, r#"<failure message="a stale entry"#);
    folder.run(&format!("{gate} --bless")).expect(0, "no such case");
    assert_eq!(folder.read("new.toml"), clean);
}

#[test]
fn the_action_writes_its_files_passes_on_the_exit_code_and_runs_no_input_as_shell() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("hookproof/bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_hookproof"), folder.path("hookproof/bin/hookproof")).unwrap();
    let step = |arguments: &str| {
        let mut command = Command::new(repository().join("ci/action/step"));
        command.arg("run").current_dir(folder.path("")).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("RUNNER_TEMP", folder.path("")).env("GITHUB_OUTPUT", "outputs");
        command.envs(["VERSION", "BIN", "BASELINE"].map(|name| (format!("INPUT_{name}"), "")));
        command.env("INPUT_ENGINE", "reference").env("INPUT_OUTPUT", "my results");
        Ran::from(command.env("INPUT_ARGS", arguments))
    };
    step("deny.blocks-shell/json\n--dialect cursor").expect(0, "::notice title=hookproof::");
    for file in ["results.json", "junit.xml", "report.html"] {
        assert!(folder.read(&format!("my results/{file}")).contains("deny.blocks-shell"));
    }
    step("$(touch${IFS}injected)").expect(3, "no clause, case or area");
    assert!(!folder.path("injected").exists());
    assert_eq!(folder.read("outputs"), "exit-code=0\nexit-code=3\n");
}

#[test]
fn the_action_runs_a_projects_tests_and_the_doctor() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("hookproof/bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_hookproof"), folder.path("hookproof/bin/hookproof")).unwrap();
    let step = |inputs: &[(&str, &str)]| {
        let mut command = Command::new(repository().join("ci/action/step"));
        command.arg("run").current_dir(folder.path("")).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("RUNNER_TEMP", folder.path("")).env("GITHUB_OUTPUT", "outputs");
        let empty = ["ENGINE", "VERSION", "BIN", "BASELINE", "ARGS"].map(|name| (name, ""));
        command.env("INPUT_DIRECTORY", repository().join("examples/guarded-project"));
        for (name, text) in empty.iter().chain([&("OUTPUT", "out")]).chain(inputs) {
            command.env(format!("INPUT_{name}"), text);
        }
        Ran::from(&mut command)
    };
    step(&[("COMMAND", "test"), ("ENGINE", "claude-code codex")]).expect(0, "::notice");
    assert!(folder.read("out/junit.xml").contains("force pushes are stopped"));
    step(&[("COMMAND", "test"), ("ARGS", "--stress=subfolder")]).expect(1, "::error");
    step(&[("COMMAND", "test"), ("VERSION", "1.0.0")]).expect(2, "need a real agent");
    step(&[("COMMAND", "doctor")]).expect(0, "relative-path");
    assert!(folder.read("out/doctor.sarif").contains("relative-path"));
    step(&[("COMMAND", "init")]).expect(2, "run, test or doctor");
}

#[test]
fn the_action_takes_a_sound_release_and_otherwise_asks_for_a_build() {
    let folder = Folder::new();
    let release = "mkdir -p o/r/releases/download/v1 && cd o/r/releases/download/v1
        name=hookproof-linux-x64; mkdir $name; printf released >$name/hookproof
        tar -czf $name.tar.gz $name; shasum -a 256 $name.tar.gz >$name.tar.gz.sha256
        cp -R ../v1 ../v2; echo damage >>../v2/$name.tar.gz";
    let made = Command::new("sh").args(["-ec", release]).current_dir(folder.path("")).status();
    assert!(made.unwrap().success());
    for (reference, is_taken) in [("v1", true), ("v2", false), ("v3", false), ("main", false)] {
        let mut step = Command::new(repository().join("ci/action/step"));
        step.arg("find").env_clear().env("PATH", "/usr/bin:/bin");
        step.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64"), ("ACTION_REPOSITORY", "o/r")]);
        step.env("GITHUB_SERVER_URL", format!("file://{}", folder.path("").display()));
        let (temp, outputs) = (folder.path(reference), folder.path(&format!("{reference}.out")));
        step.env("ACTION_REF", reference).env("RUNNER_TEMP", &temp).env("GITHUB_OUTPUT", &outputs);
        assert!(step.output().unwrap().status.success());
        assert_eq!(temp.join("hookproof/bin/hookproof").exists(), is_taken, "{reference}");
        assert_eq!(outputs.exists(), !is_taken, "{reference}");
    }
}

#[test]
fn the_compatibility_table_is_the_one_that_the_committed_results_give() {
    let mut command = Command::new(repository().join("ci/compatibility"));
    let ran = Ran::from(command.arg("--print").env("HOOKPROOF", env!("CARGO_BIN_EXE_hookproof")));
    let committed = std::fs::read_to_string(repository().join("docs/compatibility.md")).unwrap();
    assert!(ran.expect(0, "## Scores").stdout == committed, "run ci/compatibility");
}

#[test]
fn the_contract_page_is_the_one_that_the_suite_gives() {
    let committed = std::fs::read_to_string(repository().join("docs/contract.md")).unwrap();
    let advice = "run `hookproof list --format markdown > docs/contract.md`";
    assert!(Folder::new().run("list --format markdown").stdout == committed, "{advice}");
}
