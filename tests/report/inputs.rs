//! No output of any command overwrites one of its inputs.

use std::os::unix::fs::symlink;
use std::process::Command;

use super::{Folder, repository};

/// Checks that `command`, which ends with an option for a file, refuses each of these.
#[track_caller]
fn assert_spares(folder: &Folder, command: &str, names: &[&str]) {
    for name in names {
        let before = std::fs::read(folder.path(name)).ok();
        folder.run(&format!("{command} {name}")).expect(2, "would overwrite");
        assert_eq!(std::fs::read(folder.path(name)).ok(), before, "{command} {name}");
    }
}

fn with_examples() -> Folder {
    let folder = Folder::new();
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(repository().join("examples/.")).arg(folder.path(""));
    assert!(copy.status().unwrap().success());
    folder
}

#[test]
fn test_doctor_and_runbook_spare_the_hooks_of_every_engine_and_all_that_those_name() {
    let folder = Folder::project("harmless = true\n");
    let guard = format!(". \"${{0%/*}}/lib.sh\"\n{}", folder.read("hooks/guard.sh"));
    folder.write("hooks/guard.sh", guard);
    folder.write("hooks/lib.sh", "# It never reads out.json.\nrules=$(cat rules.json)");
    folder.write("rules.json", "{}");
    folder.write(".codex/hooks.json", r#"{"hooks": {"Stop": [{"command": "sh ./stop.sh""#);
    folder.write("stop.sh", "true");
    folder.write(".pi/extensions/mine.ts", "export default () => {}");
    symlink(".claude", folder.path("linked")).unwrap();
    let inputs = [
        ".claude/settings.json",
        ".claude/settings.local.json",
        "linked/../linked/settings.json",
        ".codex/hooks.json",
        ".pi/extensions/mine.ts",
        "hooks/guard.sh",
        "hooks/lib.sh",
        "rules.json",
        "stop.sh",
        "hookproof.toml",
    ];
    for command in [
        "test --format json --output",
        "doctor --engine claude-code --output",
        "runbook --engine claude-code --tests hookproof.toml --output",
    ] {
        assert_spares(&folder, command, &inputs);
        folder.write("out.json", "old");
        folder.run(&format!("{command} out.json")).expect(0, "");
        assert_ne!(folder.read("out.json"), "old");
    }
    assert_spares(&folder, "test --bless --baseline", &[".codex/config.toml", "hookproof.toml"]);
}

#[test]
fn run_spares_the_suite_the_manifest_and_the_program() {
    let folder = with_examples();
    let run = "run deny.blocks-shell/json --format json";
    let suite = ["suite/deny-mkdir.sh", "suite/example/chained-command.toml"];
    assert_spares(&folder, &format!("{run} --suite suite --output"), &suite);
    let (engine, agent) = ("--engine tiny-agent/manifest.toml", "tiny-agent/agent.py");
    assert_spares(
        &folder,
        &format!("{run} {engine} --output"),
        &["tiny-agent/manifest.toml", agent],
    );
    assert_spares(&folder, &format!("{run} --engine codex --bin {agent} --output"), &[agent]);
}

#[test]
fn runbook_spares_its_manifest_and_its_folder() {
    let folder = with_examples();
    let write = "runbook deny.blocks-shell/json --engine tiny-agent/manifest.toml --output";
    assert_spares(&folder, write, &["tiny-agent/manifest.toml"]);
    folder.run("runbook setup book --engine claude-code").expect(0, "set up");
    folder.run("runbook begin book 1").expect(0, "act 1");
    let check = "runbook check book --format json --output";
    let state = ["book/.hookproof/runbook.json", "book/.hookproof/acts/1/events"];
    assert_spares(&folder, check, &state);
    assert_spares(
        &folder,
        check,
        &["book/.claude/settings.json", "book/report.txt", "book/guarded"],
    );
    for _ in 0..2 {
        folder.run(&format!("{check} book/results.json")).expect(3, "NOT JUDGED");
    }
}

#[test]
fn bless_makes_the_baselines_folder() {
    let folder = Folder::new();
    folder.run("report r.json --baseline ci/known/b.toml --bless").expect(0, "blessed");
    folder.run("report r.json --baseline ci/known/b.toml").expect(0, "no difference");
}
