//! `runbook walk`, with a person who does what it says.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use pretty_assertions::assert_eq;

use crate::desk::{Desk, PROJECT, succeeds, typed_into};

/// Returns all that was shown, and the exit code. The person leaves out the first `skipped` prompts.
fn walk(desk: &Desk, mut skipped: usize) -> (String, Option<i32>) {
    let mut command = desk.runbook(&format!("walk {PROJECT}"));
    let mut walk = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut keys, mut screen) =
        (walk.stdin.take().unwrap(), BufReader::new(walk.stdout.take().unwrap()));
    let (mut shown, mut read) = (Vec::new(), 0);
    while screen.read_until(b'>', &mut shown).unwrap() > 0 {
        if !shown.ends_with(b"\n>") {
            continue;
        }
        let news = String::from_utf8(shown[read..].to_vec()).unwrap();
        read = shown.len();
        let after = |words: &str| Some(news.split_once(words)?.1.split_once("\n\n")?.0);
        let mut answer = String::new();
        if let Some(prompt) = after("Paste into Claude Code:\n\n") {
            match skipped.checked_sub(1) {
                Some(fewer) => skipped = fewer,
                None => desk.prompt(prompt),
            }
        } else if let Some(line) = after("start it anew:\n\n") {
            desk.start(line, &news);
        } else if news.contains("Is this true?") {
            answer = desk.answer(&news);
        } else if news.contains("Type `again`") {
            answer = "again".into();
        }
        writeln!(keys, "{answer}").unwrap();
    }
    (String::from_utf8(shown).unwrap(), walk.wait().unwrap().code())
}

#[test]
fn each_act_is_judged_before_the_next_and_one_that_proves_nothing_can_be_played_again() {
    let desk = Desk::new();
    desk.copy_example("approve-once");
    succeeds(
        &mut desk
            .runbook(&format!("setup {PROJECT} --engine claude-code --tests mine/hookproof.toml")),
    );
    let (shown, code) = walk(&desk, 1);
    let starts = shown.lines().map(|line| line.split([' ', ':']).next().unwrap());
    let story: Vec<_> =
        starts.filter(|word| ["Act", "pass", "fail", "error"].contains(word)).collect();
    assert_eq!(story, ["Act", "error", "Act", "pass", "Act", "pass", "Act", "pass"], "{shown}");
    assert_eq!(code, Some(0));
}

#[test]
fn a_walk_in_which_nothing_is_done_passes_nothing() {
    for input in ["", "skip\nquit", &"\n".repeat(40)] {
        let desk = Desk::new();
        succeeds(&mut desk.runbook(&format!("setup {PROJECT} --engine claude-code")));
        let output = typed_into(&mut desk.runbook(&format!("walk {PROJECT}")), input);
        let shown = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.code() == Some(3) && !shown.contains("\npass"), "{shown}");
    }
}
