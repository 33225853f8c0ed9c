use pretty_assertions::assert_eq;

use super::{BASELINE, Folder, RESULTS, Ran, repository};

#[test]
fn a_failure_reads_like_a_compiler_error() {
    let expected = "\
fail[deny.blocks-shell/exit-2] (must): A denied shell command does not run.
  --> suites/deny/blocks-shell.toml:12
   |
   |    cause: the denied command ran
   | expected: no file `guarded`
   |     seen: the file exists
   |
   |      0 ms user    prompt: go
   |    410 ms hook    pre-tool denied the call
   |
   =   stderr: hook failed
   =   replay: hookproof run deny.blocks-shell/exit-2 --engine sample
";
    Folder::new().run("report r.json").expect(1, expected).expect(1, "3 of 4 clauses supported");
}

#[test]
fn one_run_writes_several_formats_however_the_options_are_ordered() {
    for options in [
        "--format json --output a --format junit --output b",
        "--format json --format junit --output a --output b",
        "--output a --format json --output b --format junit",
        "--format github --format json --output a --output c.md --format junit --output b",
    ] {
        let folder = Folder::new();
        folder.run(&format!("report r.json {options}")).expect(1, "FAILED");
        assert_eq!(folder.read("a"), RESULTS);
        assert!(folder.read("b").starts_with("<?xml"));
    }
}

#[test]
fn an_output_that_cannot_or_must_not_be_written_is_refused() {
    let folder = Folder::new();
    for (options, cause) in [
        ("--output absent/a.json", "cannot write absent/a.json"),
        ("--format json --output .", "it is a folder"),
        ("--output a.bin", "put `--format` before"),
        ("--format json --format junit", "cannot share standard output"),
        ("--output a.json --output ./a.json", "would overwrite another output"),
        ("--output r.json", "would overwrite a file that is being read"),
        ("--baseline b.toml --format json --output b.toml", "would overwrite the baseline"),
    ] {
        folder.run(&format!("report r.json {options}")).expect(2, cause);
    }
    assert_eq!([folder.read("r.json"), folder.read("b.toml")], [RESULTS, BASELINE]);
}

#[test]
fn a_closed_stdout_changes_no_exit_code_a_full_one_is_an_error_and_the_files_are_still_written() {
    let folder = Folder::new();
    for arguments in ["list", "completions bash", "report r.json --output a.json"] {
        let usual = folder.command(arguments).output().unwrap().status;
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((closed.status, closed.stderr), (usual, Vec::new()));
        if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
            Ran::from(folder.command(arguments).stdout(full)).expect(2, "cannot write to standard");
        }
    }
    assert_eq!(folder.read("a.json"), RESULTS);
}

#[test]
fn junit_fails_exactly_what_fails_the_gate() {
    let folder = Folder::new();
    let junit = "report r.json --baseline b.toml --format junit";
    folder.run(junit).expect(0, r#"tests="5" skipped="3" failures="0" errors="0""#);
    folder.edited("r.json", |run| run["results"][1]["verdict"] = "pass".into());
    folder.run(junit).expect(1, r#"<failure message="a known failure now passes"#);
}

#[test]
fn github_gets_an_annotation_on_the_baseline_and_an_appended_summary() {
    let folder = Folder::new();
    folder.write("summary", "earlier\n");
    folder.edited("r.json", |run| run["results"][3]["value"] = "closed".into());
    let mut command = folder.command("report r.json --baseline b.toml --format github");
    Ran::from(command.env("GITHUB_STEP_SUMMARY", "summary"))
        .expect(1, "\n::error file=b.toml,line=12,title=failure.timeout/pre-tool");
    assert!(folder.read("summary").starts_with("earlier\n# hookproof\n\n**Failed**: 1 difference"));
}

#[test]
fn markdown_shows_where_the_surfaces_of_one_engine_differ() {
    let folder = Folder::new();
    folder.edited("acp.json", |run| {
        run["surface"] = "acp".into();
        run["results"][0]["verdict"] = "fail".into();
        run["results"][1]["verdict"] = "unsupported".into();
    });
    let row = "|\n| sample | `deny.blocks-shell/json` | headless: pass | acp: fail |\n\n";
    folder.run("report r.json acp.json --format markdown").expect(1, row);
}

#[test]
fn the_page_links_each_cell_to_its_evidence_and_loads_nothing() {
    let folder = Folder::new();
    folder.edited("emulated.json", |run| run["proof"] = "emulated".into());
    let page = folder.run("report r.json emulated.json --format html").stdout;
    let links: Vec<_> =
        page.split(" href=\"").skip(1).filter_map(|s| s.split('"').next()).collect();
    let cells = links.iter().filter(|link| link.contains("@sample"));
    assert_eq!(cells.collect::<std::collections::BTreeSet<_>>().len(), 8);
    for link in links {
        let id = link.strip_prefix('#').unwrap();
        assert_eq!(page.matches(&format!(" id=\"{id}\"")).count(), 1, "{id}");
    }
    for part in ["verdict fail live", "verdict fail emulated", "touch guarded", "--engine sample"] {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("src=") && !page.contains("url("));
}

#[test]
fn colour_is_for_those_who_ask_for_it() {
    let folder = Folder::new();
    let run = |variables: &[&str]| {
        let mut command = folder.command("report r.json --output a.txt");
        Ran::from(command.envs(variables.iter().map(|name| (name, "1")))).stdout.contains('\x1b')
    };
    assert!(!run(&[]) && !run(&["CLICOLOR_FORCE", "NO_COLOR"]) && run(&["CLICOLOR_FORCE"]));
    assert!(!folder.read("a.txt").contains('\x1b'));
}

#[test]
fn list_takes_the_filters_of_run() {
    let folder = Folder::new();
    let list = folder.run("list deny.blocks-shell/json --format json").json();
    assert_eq!(list["clauses"].as_array().unwrap().len(), 1);
    assert_eq!(list["clauses"][0]["cases"], serde_json::json!(["json"]));
    folder.run("list deny.blocks-shel").expect(3, "did you mean `deny.blocks-shell`?");
    folder.run("list deny.blocks-shell --level varies").expect(3, "--level");
}

#[test]
fn the_published_schema_is_the_one_that_the_code_gives() {
    let published = std::fs::read_to_string(repository().join("schemas/results.json")).unwrap();
    let advice = "run `hookproof report --schema > schemas/results.json`";
    assert_eq!(Folder::new().run("report --schema").stdout, published, "{advice}");
}
