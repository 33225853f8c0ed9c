//! What a failure tells whoever has to mend the engine.

use super::Desk;

#[test]
fn a_failure_shows_each_config_and_points_to_the_same_engines_spelling() {
    let desk = Desk::new();
    let outcome = desk.run("run protect.user-hooks/disable-switch --engine codex --emulated");
    for text in ["home/.codex/hooks.json", "config: .codex/config.toml", "shell tool as `Bash`"] {
        assert!(outcome.stdout.contains(text), "{text} in {outcome:?}");
    }
    let (_, rest) = outcome.stdout.split_once("explain: hookproof ").unwrap();
    let explained = desk.run(rest.lines().next().unwrap());
    assert!(explained.stdout.contains(r#""permissionDecision":"deny""#), "{explained:?}");
}

#[test]
fn a_failure_says_how_the_engine_was_started() {
    let line = "run config.from-subfolder/one-level-down --engine claude-code --emulated";
    let outcome = Desk::new().run(line);
    assert!(outcome.stdout.contains("launch: in the subfolder `sub`"), "{outcome:?}");
}
