//! Keeps the manual's commands true.

use std::fs;
use std::path::Path;

use clap::Parser;

use super::Cli;

#[test]
fn every_command_in_the_manual_is_one_that_hookproof_takes() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = ["docs", "docs/findings"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let pages = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    let suite = crate::contract::Suite::builtin();
    let mut checked = 0;
    for page in pages.chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", " ");
        let blocks = text.split("```").skip(1).step_by(2).filter(|block| block.starts_with("sh\n"));
        let commands = blocks.flat_map(str::lines).flat_map(|line| line.split(" && "));
        for command in commands.filter(|command| command.starts_with("hookproof ")) {
            let words = shlex::split(command).unwrap().into_iter();
            let words: Vec<String> = words.take_while(|word| word != ">" && word != "|").collect();
            if let Err(error) = Cli::try_parse_from(&words) {
                panic!("{}: `{command}`: {error}", page.display());
            }
            let filters = words.iter().skip(2).take_while(|word| !word.starts_with(['-', '$']));
            let filters: Vec<String> = filters.filter(|word| *word != "CLAUSE").cloned().collect();
            if words[1] == "run" && !command.contains("--suite") {
                suite
                    .select(&filters)
                    .unwrap_or_else(|error| panic!("{}: {error}", page.display()));
            }
            checked += 1;
        }
    }
    assert!(checked > 20);
}
