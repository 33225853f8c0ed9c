//! What a page says.

use std::fs;
use std::path::Path;

use pretty_assertions::assert_eq;

use crate::desk::{Desk, ROOT, WITHOUT_RUNBOOK, engines, succeeds};

#[test]
fn an_agent_that_reads_no_hooks_from_a_project_gets_no_runbook_but_the_reason() {
    for engine in WITHOUT_RUNBOOK {
        let output = Desk::new().runbook(&format!("--engine {engine}")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains("has no runbook"), "{said}");
    }
}

/// `SNAPSHOTS=overwrite` writes the files anew.
#[test]
fn each_published_runbook_is_the_one_that_is_generated() {
    let (desk, folder) = (Desk::new(), Path::new(ROOT).join("runbooks"));
    for engine in engines() {
        let published = snapbox::Data::read_from(&folder.join(format!("{engine}.md")), None);
        let generated = succeeds(&mut desk.runbook(&format!("--engine {engine}")));
        snapbox::assert_data_eq!(generated, published.raw());
    }
    let published = snapbox::Data::read_from(&folder.join("cursor-full.md"), None);
    snapbox::assert_data_eq!(
        succeeds(&mut desk.runbook("--engine cursor --full")),
        published.raw()
    );
    assert_eq!(fs::read_dir(folder).unwrap().count(), engines().len() + 1);
}

#[test]
fn each_examples_runbook_is_the_one_that_is_generated() {
    for (example, engine) in [("approve-once", "claude-code"), ("protected-folder", "codex")] {
        let (desk, folder) = (Desk::new(), Path::new(ROOT).join("examples").join(example));
        let mut command = desk.runbook(&format!("--engine {engine} --tests hookproof.toml"));
        let published = snapbox::Data::read_from(&folder.join("RUNBOOK.md"), None);
        snapbox::assert_data_eq!(succeeds(command.current_dir(&folder)), published.raw());
    }
}

#[test]
fn cursors_full_runbook_leaves_out_only_the_tool_that_cursor_lacks() {
    let page = succeeds(&mut Desk::new().runbook("--engine cursor --full"));
    let left_out: Vec<_> =
        page.lines().filter(|line| line.starts_with("| `") && line.contains('/')).collect();
    assert_eq!(left_out, ["| `deny.blocks-edit/patch` | the engine does not offer a patch tool |"]);
}

#[test]
fn cases_that_are_played_alike_are_one_act() {
    let page = succeeds(
        &mut Desk::new().runbook("deny.blocks-edit/edit deny.blocks-edit/patch --engine codex"),
    );
    assert_eq!(page.matches("### Act").count(), 1);
    assert!(
        page.contains("`deny.blocks-edit/edit`: ") && page.contains("`deny.blocks-edit/patch`: ")
    );
}

#[test]
fn only_the_powershell_page_warns_that_hooks_need_sh() {
    let page =
        |shell| succeeds(&mut Desk::new().runbook(&format!("--engine cursor --shell {shell}")));
    assert_eq!(
        ["bash", "powershell"].map(|shell| page(shell).contains("need `sh`")),
        [false, true]
    );
}

#[test]
fn what_the_person_has_to_start_is_said_ahead_of_the_first_prompt() {
    let desk = Desk::new();
    let test = "[[test]]\nname = 'a'\nshell = 'true'\nexpect = 'allow'\nharmless = true";
    desk.write(
        "hookproof.toml",
        &format!("format = 1\nplugins = ['.']\nservices = ['./serve']\n{test}"),
    );
    let page = succeeds(&mut desk.runbook("--engine claude-code --tests hookproof.toml"));
    let (ahead, _) = page.split_once("Paste into").unwrap();
    assert!(
        ahead.contains("Keep `./serve` running") && ahead.contains("load the plugin in `.`"),
        "{page}"
    );
}

#[test]
fn an_authors_text_stays_text() {
    let desk = Desk::new();
    desk.write("hookproof.toml", r#"format = 1
env = { A = "x'; $(touch y)" }
runbook = { title = "<b>", about = "```\n# 1\n::warning::x", not-covered = ["- a\u001b[2J"], symptoms = { "a | b" = "c\n| d" } }

[[test]]
name = "\u001b[2J##[error]"
shell = "echo '\n```\n'"
setup = "true\n```\n<b>"
expect = "allow"
harmless = true

[[test]]
name = "command"
shell = "echo '##[error]'"
expect = "allow"
harmless = true

[[test]]
name = "escape"
shell = "echo \u001b"
expect = "allow"
harmless = true
"#);
    let page = succeeds(&mut desk.runbook("--engine claude-code --tests hookproof.toml"));
    assert!(!page.contains('\u{1b}') && !page.contains("##[") && !page.contains("\n::"), "{page}");
    for text in [
        r"# Runbook: \<b\> in",
        r"- \- a\\x1b",
        r"| a \| b | c\\n\| d |",
        "\n    true\n    ```\n    <b>\n",
        "````text\n",
        r"env 'A=x'\''; $(touch y)' claude",
        "| `command` | a manual run cannot show this: it holds a control character",
        "| `escape` | a manual run cannot show this: it holds a control character",
    ] {
        assert!(page.contains(text), "{text}\n{page}");
    }

    let path = "a\n```\nb.toml";
    desk.write(path, &desk.read("hookproof.toml"));
    let refusal = desk.refusal(&format!("--engine claude-code --tests {path}"));
    assert!(refusal.contains(r"`a\n```\nb.toml` holds a control character"), "{refusal}");
}
