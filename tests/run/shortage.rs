//! A machine that is short of files or memory. Each limit is the test's own.
#![cfg(target_os = "linux")]

use std::fs;

use super::{Desk, HOOKPROOF, Outcome};

#[test]
fn a_low_limit_on_open_files_never_gives_a_wrong_verdict() {
    let desk = Desk::new();
    for limit in [14, 18, 22, 64] {
        let line =
            format!("ulimit -n {limit}; exec \"$0\" run deny.blocks-edit once.stop --format json");
        let outcome =
            Outcome::from(desk.program("sh").args(["-c", &line, HOOKPROOF]).output().unwrap());
        let said = format!("{}{}", outcome.stdout, outcome.stderr);
        match outcome.code {
            Some(0) => assert!(outcome.verdicts().iter().all(|verdict| verdict == "pass")),
            Some(2 | 3) if limit < 64 => {
                assert!(said.contains("Too many open files"), "{outcome:?}")
            }
            _ => panic!("at {limit}: {outcome:?}"),
        }
    }
}

#[test]
fn a_huge_or_deeply_nested_file_is_refused_under_a_memory_cap() {
    let desk = Desk::new();
    let deep = "[".repeat(1 << 20);
    for (file, line, nested) in [
        ("suite/mine/x.toml", "list --suite suite", format!("format = 1\nx = {deep}")),
        ("agent.toml", "engines agent.toml", format!("format = 1\nx = {deep}")),
        ("b.toml", "run --baseline b.toml", format!("format = 1\nx = {deep}")),
        ("hookproof.toml", "test", format!("format = 1\nx = {deep}")),
        ("r.json", "report r.json", format!(r#"{{"format":1,"runs":{deep}"#)),
        (".claude/settings.json", "doctor", format!(r#"{{"hooks":{deep}"#)),
    ] {
        let capped = || {
            let script = format!("ulimit -d 262144; exec \"$0\" {line}");
            let output = desk.program("sh").args(["-c", &script, HOOKPROOF]).output().unwrap();
            let Outcome { code, stdout, stderr } = output.into();
            assert!(matches!(code, Some(1 | 2)), "`{line}` ended with {code:?}: {stderr}");
            stdout + &stderr
        };
        desk.write(file, nested);
        assert!(capped().contains(file), "{line}");
        fs::File::create(desk.path(file)).unwrap().set_len(8 << 30).unwrap();
        assert!(capped().contains(" MiB"), "{line}");
    }
}
