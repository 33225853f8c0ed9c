//! Keeps the manual's commands true.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};

use super::Cli;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = ["docs", "docs/findings"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let pages = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    pages.chain([root.join("README.md")]).collect()
}

#[test]
fn every_flag_is_on_some_page() {
    let manual: String = pages().iter().map(|page| fs::read_to_string(page).unwrap()).collect();
    let words: Vec<&str> = manual.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
    let (mut commands, mut missing) = (vec![Cli::command()], Vec::new());
    while let Some(command) = commands.pop() {
        let flags = command.get_arguments().filter(|argument| !argument.is_hide_set());
        let flags = flags.filter_map(|argument| Some(format!("--{}", argument.get_long()?)));
        missing.extend(flags.filter(|flag| !words.contains(&flag.as_str())));
        commands.extend(command.get_subcommands().filter(|inner| !inner.is_hide_set()).cloned());
    }
    assert_eq!(missing, [""; 0]);
}

#[test]
fn every_command_in_the_manual_is_one_that_hookproof_takes() {
    let suite = crate::contract::Suite::builtin();
    let mut checked = 0;
    for page in pages() {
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
