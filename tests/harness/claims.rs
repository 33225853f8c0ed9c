//! What can be published of a run, and whose clauses it counts.

use crate::desk::{Desk, guarded_case};
use crate::vendor::Package;

/// Checks the files of a whole run of the first revision, which has had clauses of its own too.
pub fn check(package: &Package, stem: &str) {
    let (summary, badge) =
        (package.read(&format!("{stem}.txt")), package.read(&format!("{stem}.svg")));
    let results: serde_json::Value = package.read(&format!("{stem}.json")).parse().unwrap();
    let run = &results["runs"][0];
    let (mut all, mut supported) = (Vec::new(), Vec::new());
    for case in run["results"].as_array().unwrap() {
        let clause = case["clause"].as_str().filter(|id| !id.starts_with("example."));
        all.extend(clause);
        supported.extend(clause.filter(|_| case["verdict"] != "unsupported"));
    }
    all.dedup();
    supported.dedup();
    let (all, supported, surface) = (all.len(), supported.len(), run["surface"].as_str().unwrap());
    let sentence = format!(
        " 1.0 ({surface}; dialect acme) supports {supported} of the {all} clauses in revision 1 "
    );
    assert!(summary.contains(&sentence), "{summary}");
    assert!(badge.contains(">hookproof revision 1<"), "{badge}");
    assert!(badge.contains(&format!(" 1.0 ({surface}): {supported}/{all} clauses supported")));

    // The command line makes the same claim, and a vendor's words stay text.
    let hostile = package.read(&format!("{stem}.json")).replace("\"1.0\"", "\"<b>&\"");
    package.desk.write("hostile.json", hostile);
    let claim =
        package.desk.run("report hostile.json --format badge --output badge.svg --format claim");
    assert_eq!(claim.stdout, summary.replace(" 1.0 ", " <b>& "), "{}", claim.stderr);
    assert!(
        package.read("badge.svg").contains("&lt;b&gt;&amp;")
            && !package.read("badge.svg").contains("<b>")
    );
}

pub fn the_command_line_makes_none_for_a_filtered_run() {
    let desk = Desk::new();
    desk.run("run core --output badge.svg")
        .assert_refused(2, "no claim, because the run was filtered");
    assert_eq!(desk.run("run deny.blocks-shell/json --output part.json").code, Some(0));
    desk.run("report part.json --output badge.svg").assert_refused(2, "no claim");
    assert!(!desk.path("badge.svg").exists());
}

/// `deny.blocks-fetch/page` came in revision 2, and a baseline of revision 1 excuses it.
pub fn a_users_clause_keeps_an_id_that_a_later_revision_took() {
    let desk = Desk::new();
    let write = |file: &str, script: &str| {
        let head = "format = 1\nlevel = 'must'\nstatement = 'Mine.'\n[[case]]\nname = 'page'\n";
        desk.write(file, format!("{head}{}", guarded_case(script, "")));
    };
    let run = |more: &str| desk.run(&format!("run --dialect cursor --baseline b.toml {more}"));
    assert_eq!(run("deny.blocks-shell/json --contract 1 --bless").code, Some(0));
    write("suite/deny/blocks-fetch.toml", "record.sh");
    let failed = run("deny.blocks-fetch --suite suite --format json");
    assert_eq!((failed.code, failed.verdicts()), (Some(1), vec!["fail".into()]), "{failed:?}");
    assert!(failed.stderr.contains("your clause `deny.blocks-fetch` is played in place of"));
    assert!(
        !failed.stderr.contains("explain:") && failed.stderr.contains("0 ways to lose a guard")
    );

    write("suite/deny/blocks-shell.toml", "record.sh");
    run("--suite suite").assert_refused(2, "`deny.blocks-shell` is already defined");
}
