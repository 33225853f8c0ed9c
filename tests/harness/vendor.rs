//! The vendor's test program, and a package in which to start it.

use std::fs;
use std::process::{Command, ExitCode};

use hookproof::{Dialect, Harness};
use serde_json::Value;

use crate::desk::{Desk, Outcome, guarded_case};
use crate::{acme, blocking_example, dispatcher_example};

/// A pass, a value, a failure, an unsupported case and the vendor's own clause.
const SELECTED: [&str; 5] =
    ["deny.by-exit-code/shell", "failure.exit-1", "config.bom", "deny.blocks-mcp", "mine"];

pub fn main(vendor: &str) -> ExitCode {
    let agent = |dialect: &str| {
        Harness::blocking(blocking_example::Acme(Dialect::from_toml(dialect).unwrap()))
    };
    let harness = match vendor {
        "agent-example" => return blocking_example::main(),
        "library-example" => return dispatcher_example::main(),
        "unselected" => return agent(acme::DIALECT).main(),
        "agent" => agent(acme::DIALECT),
        "agent-without-exit-codes" => agent(&acme::DIALECT.replace("exit-2 = true", "")),
        _ => Harness::dispatcher(dispatcher_example::Acme),
    };
    SELECTED.into_iter().fold(harness, Harness::select).baseline("hooks.toml").suite("suite").main()
}

pub const BLESS: (&str, &str) = ("HOOKPROOF_BLESS", "1");
pub const OUTPUT: (&str, &str) = ("HOOKPROOF_OUTPUT", "out/results.json");

pub struct Package {
    pub desk: Desk,
    pub vendor: &'static str,
}

impl Package {
    pub fn of(vendor: &'static str) -> Self {
        let desk = Desk::new();
        desk.clause("guard", &guarded_case("deny-guarded.sh", ""));
        // nextest's journal lies beside the program.
        let program = std::env::current_exe().unwrap();
        if fs::hard_link(&program, desk.path("test")).is_err() {
            assert!(
                Command::new("cp").arg(program).arg(desk.path("test")).status().unwrap().success()
            );
        }
        Self { desk, vendor }
    }

    fn command(&self, variables: &[(&str, &str)]) -> Command {
        let mut command = self.desk.program(self.desk.path("test").to_str().unwrap());
        command.env("VENDOR", self.vendor).envs(variables.iter().copied());
        command
    }

    pub fn cargo_test(&self, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
        self.command(variables).args(arguments.split_whitespace()).output().unwrap().into()
    }

    pub fn list(&self, arguments: &str, variables: &[(&str, &str)]) -> Vec<String> {
        let listed = self.cargo_test(&format!("--list --format terse {arguments}"), variables);
        assert_eq!(listed.code, Some(0), "{listed:?}");
        listed.stdout.lines().map(|line| line.strip_suffix(": test").unwrap().into()).collect()
    }

    /// Does what nextest does: lists the trials, and starts all at once that hold the filter and
    /// are not ignored. Gives the names and output of those that fail.
    pub fn nextest(&self, filter: &str, variables: &[(&str, &str)]) -> Vec<(String, String)> {
        let (mut names, ignored) = (self.list("", variables), self.list("--ignored", variables));
        names.retain(|name| name.contains(filter) && !ignored.contains(name));
        let run_id = fastrand::u64(..).to_string();
        std::thread::scope(|scope| {
            let mut started = Vec::new();
            for name in names {
                let mut command = self.command(variables);
                command.env("NEXTEST_RUN_ID", &run_id).args(["--exact", &name, "--nocapture"]);
                started.push(scope.spawn(move || (name, Outcome::from(command.output().unwrap()))));
            }
            let ended = started.into_iter().map(|process| process.join().unwrap());
            let failed = ended.filter(|(_, outcome)| outcome.code != Some(0));
            failed.map(|(name, outcome)| (name, outcome.stdout + &outcome.stderr)).collect()
        })
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.desk.path(file)).unwrap()
    }

    pub fn results(&self) -> Value {
        self.read(OUTPUT.1).parse().unwrap()
    }

    /// Puts an entry for a case that does not exist in the baseline.
    pub fn add_stale_entry(&self) {
        let stale = "[expect.acme]\n\"config.absent/shell\" = { verdict = \"fail\" }";
        self.desk.write("hooks.toml", self.read("hooks.toml").replace("[expect.acme]", stale));
    }
}
