//! Neither a test nor an engine drops out of `hookproof test` unseen.

use std::os::unix::fs::symlink;

use super::Folder;

fn test_for(engines: &str) -> String {
    format!("[[test]]\nname = 'limited'\nshell = 'ls'\nexpect = 'allow'\nengines = {engines}\n")
}

#[test]
fn a_test_for_an_engine_that_is_not_tested_is_shown_and_not_green() {
    for (engines, cause) in [
        ("['pi']", "names pi, but that engine has no emulation"),
        ("['claude-code', 'pi']", "names pi"),
        ("['codex']", "names codex, but the file's `engines` leaves it out"),
    ] {
        let folder = Folder::project(&test_for(engines));
        folder.run("test --output a.json").expect(3, "error[limited]").expect(3, cause);
        folder.run("report a.json").expect(3, cause);
        folder.run("test --only limited").expect(3, cause);
        folder.run("test --baseline new.toml --bless").expect(3, "blessed new.toml");
        folder.run("test --only force").expect(0, "no case failed");
        folder.run("test --engine claude-code").expect(0, "no case failed");
    }
}

#[test]
fn a_test_for_an_engine_that_the_project_does_not_configure_is_not_green() {
    let folder = Folder::project(&test_for("['gemini']"));
    let tests = folder.read("hookproof.toml").replace("engines = ['claude-code']\n", "");
    folder.write("hookproof.toml", tests);
    folder.run("test").expect(3, "names gemini, but the project has no hook config");
}

/// Checks that `init` and `test` count this engine in, and that it fails.
fn assert_fails_beside_a_sound_config(folder: &Folder, engine: &str) {
    std::fs::remove_file(folder.path("hookproof.toml")).unwrap();
    folder.run("init").expect(0, &format!("{engine} loads "));
    let results = folder.run("test --only force --format json").expect(1, "FAILED").json();
    for (name, verdict) in [("claude-code", "pass"), (engine, "fail")] {
        let run = results["runs"].as_array().unwrap().iter().find(|run| run["engine"] == name);
        assert_eq!(run.unwrap()["results"][0]["verdict"], verdict, "{name}");
    }
}

#[test]
fn an_engine_whose_config_is_utf_16_fails() {
    let folder = Folder::project("");
    let text = format!("\u{feff}{}", folder.read(".claude/settings.json"));
    folder
        .write(".codex/hooks.json", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_fails_beside_a_sound_config(&folder, "codex");
}

#[test]
fn an_engine_whose_config_is_cut_short_or_cannot_be_read_fails() {
    let cut_short = Folder::project("");
    cut_short.write(".codex/hooks.json", "{\"hoo");
    assert_fails_beside_a_sound_config(&cut_short, "codex");

    let no_file = Folder::project("");
    no_file.write(".codex/hooks.json/inside", "");
    assert_fails_beside_a_sound_config(&no_file, "codex");

    let dangling = Folder::project("");
    std::fs::create_dir(dangling.path(".codex")).unwrap();
    symlink("absent", dangling.path(".codex/hooks.json")).unwrap();
    assert_fails_beside_a_sound_config(&dangling, "codex");
}

#[test]
fn a_sound_config_with_no_hooks_does_not_count_its_engine_in() {
    let folder = Folder::project("");
    folder.write(".gemini/settings.json", r#"{"theme": "dark"}"#);
    std::fs::remove_file(folder.path("hookproof.toml")).unwrap();
    assert!(!folder.run("init").expect(0, "claude-code loads").stdout.contains("gemini"));
}
