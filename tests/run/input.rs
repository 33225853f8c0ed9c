//! Bad and merely untidy input.

use pretty_assertions::assert_eq;

use super::{Desk, Outcome, guarded_case};

#[test]
fn a_misspelt_name_gets_the_nearest_one() {
    let desk = Desk::new();
    desk.run("run --engine claud-code").assert_refused(2, "did you mean `claude-code`?");
    desk.run("run --engine refrence").assert_refused(2, "did you mean `reference`?");
    desk.run("run --dialect curser").assert_refused(2, "did you mean `cursor`?");
    desk.run("run deny.block-shell").assert_refused(3, "did you mean `deny.blocks-shell`?");
}

#[test]
fn a_mistake_in_a_case_is_named_with_its_file_and_line() {
    let sound = guarded_case("deny-guarded.sh", "");
    for (old, new, message) in [
        ("expect =", "expcet =", "mine/x.toml:10:1: unknown key `expcet`; did you mean `expect`?"),
        ("exists = false", "exist = false", "unknown key `exist`; did you mean `exists`?"),
        ("file = \"guarded\"", "flie = \"guarded\"", "unknown key `flie`; did you mean `file`?"),
        ("pre-tool", "pretool", "did you mean `pre-tool`?"),
        ("deny-guarded.sh", "deny-gaurded.sh", "did you mean `deny-guarded.sh`?"),
        ("touch guarded", "touch {tokn}", "did you mean `token`?"),
        (", exists = false", "", "say what holds of the file `guarded`"),
        ("control = [", "ready = [", "mine/x.toml:5:1: case `only`: give it a `control`"),
        ("hooks =", "folder = \"../out\"\nhooks =", "would lie outside the sandbox"),
        ("hooks =", "links = { a = \"..\", \"a/b\" = \"src\" }\nhooks =", "lies behind another"),
    ] {
        let desk = Desk::new();
        desk.clause("x", &sound.replace(old, new));
        desk.run("run --suite suite").assert_refused(2, message);
    }
}

#[test]
fn a_suite_saved_on_windows_gives_the_same_verdict() {
    let desk = Desk::new();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    desk.write(
        "suite/no.sh",
        windows("#!/bin/sh\n. \"${0%/*}/lib.sh\"\nonly_for guarded\ndeny no\n"),
    );
    desk.clause("x", &guarded_case("no.sh", ""));
    desk.write(
        "suite/mine/x.toml",
        windows(&std::fs::read_to_string(desk.path("suite/mine/x.toml")).unwrap()),
    );
    assert_eq!(desk.run("run mine --suite suite --format json").verdicts(), ["pass"]);
}

#[test]
fn a_clause_that_powershell_saved_as_utf_16_gives_the_same_verdict() {
    let desk = Desk::new();
    desk.clause("x", &guarded_case("deny-guarded.sh", ""));
    let text = std::fs::read_to_string(desk.path("suite/mine/x.toml")).unwrap();
    let units = [0xfeff].into_iter().chain(text.encode_utf16());
    desk.write("suite/mine/x.toml", Vec::from_iter(units.flat_map(u16::to_le_bytes)));
    assert_eq!(desk.run("run mine --suite suite --format json").verdicts(), ["pass"]);
}

#[test]
fn a_quote_in_the_temp_folders_path_changes_no_verdict() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("it's")).unwrap();
    let mut run =
        desk.command("run input.project-dir input.relative-command --dialect claude-code");
    let outcome = Outcome::from(run.env("TMPDIR", desk.path("it's")).output().unwrap());
    assert_eq!(outcome.code, Some(0), "{}", outcome.stdout);
}

#[test]
fn a_file_that_is_no_clause_is_refused_with_the_cause() {
    let nested = format!("format = 1\nx = {}", "[".repeat(100_000));
    for (content, message) in [
        (&b"format = 2\nnew-key = 1\n"[..], "upgrade hookproof"),
        (b"format = 1\n# caf\xe9\n", "x.toml:2:6: this is not UTF-8"),
        (nested.as_bytes(), "x.toml:2"),
        (&vec![b'#'; 17 << 20], "larger than the limit of 16 MiB"),
    ] {
        let desk = Desk::new();
        desk.write("suite/mine/x.toml", content);
        desk.run("run --suite suite").assert_refused(2, message);
    }
}

#[test]
fn a_fifo_or_a_symlink_loop_in_a_suite_is_refused() {
    let desk = Desk::new();
    desk.write("fifo/mine/.keep", "");
    assert!(desk.program("mkfifo").arg("fifo/mine/x.toml").status().unwrap().success());
    desk.run("run --suite fifo").assert_refused(2, "x.toml: not a regular file");
    desk.write("loop/mine/.keep", "");
    std::os::unix::fs::symlink("..", desk.path("loop/mine/up")).unwrap();
    desk.run("run --suite loop").assert_refused(2, "loop");
}

#[test]
#[cfg(target_os = "linux")]
fn a_temp_folder_whose_name_is_not_utf_8_is_refused_and_one_with_quotes_works() {
    use std::os::unix::ffi::OsStrExt;

    let desk = Desk::new();
    let run_in = |name: &[u8]| {
        let temp = desk.path("tmp").join(std::ffi::OsStr::from_bytes(name));
        std::fs::create_dir(&temp).unwrap();
        super::Outcome::from(
            desk.command("run deny.blocks-edit").env("TMPDIR", temp).output().unwrap(),
        )
    };
    run_in(b"caf\xe9").assert_refused(2, "its path is not UTF-8");
    assert_eq!(run_in(b"it's \"mine\"").code, Some(0));
}
