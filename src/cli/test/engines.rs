//! Chooses the engines that a project's tests are played on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{bail, ensure};

use crate::agent::{Agent, Manifest, Unavailable, newer_version};
use crate::cli::inputs::Inputs;
use crate::cli::record;
use crate::contract::{CaseResult, Proof, Results, Run, Surface};
use crate::engine::{Description, Engine};
use crate::reference::Reference;
use crate::testfile::{Reader, Test, TestFile, blank};

#[derive(clap::Args)]
pub(in crate::cli) struct EngineArgs {
    /// An engine to test on, or with --live a manifest; repeat it for several [default: each that
    /// would load the hooks]
    #[arg(long, value_name = "NAME|MANIFEST")]
    engine: Vec<String>,
    /// Use the real agent, which runs each command that no hook stops, confined
    #[arg(long)]
    pub live: bool,
    /// The agent's program, in place of the installed one
    #[arg(long, value_name = "PATH", requires = "live")]
    bin: Option<PathBuf>,
    /// How to run the agent [default: the manifest's]
    #[arg(long, value_enum, requires = "live")]
    surface: Option<Surface>,
}

/// An engine that was asked for.
pub(in crate::cli) struct Wanted {
    /// A name or a manifest's path.
    pub name: String,
    /// The run is incomplete without it.
    required: bool,
}

/// An engine that was found, with the heading of its results.
pub(in crate::cli) struct Found {
    /// As it was asked for.
    pub name: String,
    pub run: Run,
    pub description: Description,
    pub agent: Option<Agent>,
    pub takes_plugins: bool,
}

impl Found {
    /// A note for an emulation whose agent is installed in a later version than it describes.
    pub fn newer_agent(&self) -> Option<String> {
        let Run { engine, version, .. } = &self.run;
        let manifest = self.agent.is_none().then(|| Manifest::load(engine))?.ok()?;
        // Such an agent's emulation describes documents, whose versions are not the program's.
        if manifest.sign_in().is_some() {
            return None;
        }
        let installed = newer_version(&manifest, version)?;
        Some(format!(
            "{engine} {installed} is installed, and the emulation describes {version}; \
             `--live` tests on the agent itself"
        ))
    }
}

impl EngineArgs {
    pub fn add_to(&self, inputs: &mut Inputs) -> anyhow::Result<()> {
        self.bin.iter().for_each(|bin| inputs.add(bin, "the agent's program"));
        self.engine.iter().filter(|_| self.live).try_for_each(|name| inputs.add_engine(name))
    }

    pub fn emulations(names: &[&str]) -> anyhow::Result<Vec<Found>> {
        names.iter().map(|name| emulation(name)).collect()
    }

    fn proof(&self) -> Proof {
        if self.live { Proof::Live } else { Proof::Emulated }
    }

    /// The engines that the command line or the file names, or else those that would load the hooks.
    pub fn wanted(
        &self,
        file: &TestFile,
        tests: &[&Test],
        readers: &[Reader],
    ) -> anyhow::Result<Vec<Wanted>> {
        let named = if self.engine.is_empty() { &file.engines } else { &self.engine };
        let mut wanted = Vec::<Wanted>::new();
        for name in named {
            if !wanted.iter().any(|other| other.name == *name) {
                wanted.push(Wanted { name: name.clone(), required: true });
            }
        }
        for reader in readers
            .iter()
            .filter(|reader| named.is_empty() && (reader.configured || self.bin.is_none()))
        {
            let is_named =
                tests.iter().flat_map(|test| &test.engines).any(|name| name == reader.name);
            wanted.push(Wanted {
                name: reader.name.to_owned(),
                required: reader.configured || is_named,
            });
        }
        ensure!(
            self.bin.is_none() || wanted.len() == 1,
            "`--bin` goes with exactly one `--engine`"
        );
        Ok(wanted)
    }

    /// The engines that can play. The others are recorded.
    pub fn find(&self, wanted: &[Wanted], results: &mut Results) -> anyhow::Result<Vec<Found>> {
        let mut found = Vec::new();
        for Wanted { name, required } in wanted {
            if !self.live {
                found.push(emulation(name)?);
                continue;
            }
            let manifest = Manifest::load(name)?;
            // A project's hooks stand in config files, on every surface.
            let dialect = manifest.main_dialect().to_owned();
            match Agent::find(manifest, self.surface, Some(&dialect), self.bin.as_deref()) {
                Ok(agent) => found.push(live(name, agent)),
                Err(Unavailable::Usage(error)) => bail!(error),
                Err(why) if *required => record::unavailable(results, name, why.to_string()),
                // An engine that only reads another's file need not be installed.
                Err(why) => results.warnings.push(why.to_string()),
            }
        }
        Ok(found)
    }

    /// An `error` for each test on each engine that it names and that is not among those wanted.
    pub fn stranded(&self, file: &TestFile, tests: &[&Test], wanted: &[Wanted]) -> Vec<Run> {
        let mut by_engine = BTreeMap::<&str, Vec<CaseResult>>::new();
        // With `--engine`, the user has left the others out on purpose.
        for test in tests.iter().filter(|_| self.engine.is_empty()) {
            for engine in BTreeSet::from_iter(&test.engines) {
                if !wanted.iter().any(|wanted| wanted.name == *engine) {
                    let message = self.why_stranded(engine, file);
                    by_engine
                        .entry(engine)
                        .or_default()
                        .push(CaseResult { message, ..blank(file, test, None) });
                }
            }
        }
        let runs = by_engine.into_iter().map(|(engine, results)| Run {
            engine: engine.to_owned(),
            dialect: engine.to_owned(),
            proof: self.proof(),
            results,
            ..Run::default()
        });
        runs.collect()
    }

    fn why_stranded(&self, engine: &str, file: &TestFile) -> String {
        let is_emulated = Reference::emulations().any(|name| name == engine);
        let cause = if !is_emulated && !self.live {
            "that engine has no emulation; add `--live`, or take it out of the test's `engines`"
        } else if is_emulated && file.engines.is_empty() {
            "the project has no hook config for that engine"
        } else {
            "the file's `engines` leaves it out; add it there, or take it out of the test's"
        };
        format!("the test names {engine}, but {cause}")
    }

    /// The arguments that choose one engine again.
    pub fn arguments(&self, engine: &str) -> Vec<String> {
        let mut words = vec!["--engine".to_owned(), engine.to_owned()];
        words.extend(self.live.then(|| "--live".into()));
        words.extend(self.bin.iter().flat_map(|bin| ["--bin".into(), bin.display().to_string()]));
        words.extend(
            self.surface.iter().flat_map(|surface| ["--surface".into(), surface.to_string()]),
        );
        words
    }
}

fn emulation(name: &str) -> anyhow::Result<Found> {
    let emulation = Reference::emulating(name).map_err(|error| match Manifest::load(name) {
        Ok(_) => {
            anyhow::anyhow!("`{name}` has no emulation; add `--live` to test on the agent itself")
        }
        Err(_) => error.into(),
    })?;
    let description = emulation.describe();
    let run = Run { proof: Proof::Emulated, remark: emulation.remark, ..heading(&description) };
    Ok(Found { name: name.to_owned(), run, description, agent: None, takes_plugins: true })
}

fn live(name: &str, agent: Agent) -> Found {
    let description = agent.describe();
    let run = Run { proof: Proof::Live, surface: agent.surface(), ..heading(&description) };
    Found {
        name: name.to_owned(),
        run,
        description,
        takes_plugins: agent.takes_plugins(),
        agent: Some(agent),
    }
}

fn heading(engine: &Description) -> Run {
    let (version, dialect) = (engine.version.clone(), engine.dialect.name().to_owned());
    Run { engine: engine.name.clone(), version, dialect, awaits_tests: true, ..Run::default() }
}
