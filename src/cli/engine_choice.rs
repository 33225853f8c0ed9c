//! The arguments that choose engines.

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::inputs::Inputs;
use crate::agent::{Agent, Manifest, Unavailable};
use crate::contract::{Proof, Run, Surface, nearest};
use crate::dialect::Dialect;
use crate::engine::{Description, Engine};
use crate::reference::Reference;

const REFERENCE: &str = "reference";

#[derive(clap::Args)]
pub(super) struct EngineArgs {
    /// A built-in engine or a manifest file; repeat it to compare several [default: reference]
    #[arg(long, value_name = "NAME|MANIFEST")]
    pub engine: Vec<String>,
    /// The agent's program, in place of the installed one
    #[arg(long, value_name = "PATH")]
    pub bin: Option<PathBuf>,
    /// The dialect to speak [default: the engine's own; for the reference, cursor and claude-code]
    #[arg(long, value_name = "NAME")]
    pub dialect: Option<String>,
    /// How to run the agent [default: the manifest's]
    #[arg(long, value_enum)]
    pub surface: Option<Surface>,
    /// Play the agent's emulation, which needs nothing installed
    #[arg(long, requires = "engine", conflicts_with_all = ["bin", "surface"])]
    pub emulated: bool,
}

/// An engine that was asked for.
pub(super) struct EngineChoice {
    pub kind: Kind,
    /// The arguments that choose it alone.
    pub arguments: Vec<String>,
}

pub(super) enum Kind {
    Reference(Reference),
    Agent(Box<Agent>),
    Unavailable { engine: String, why: Unavailable },
}

impl Kind {
    /// The heading of this engine's results.
    pub fn run(&self) -> Option<Run> {
        let (engine, surface) = match self {
            Self::Reference(reference) => (reference.describe(), Surface::Headless),
            Self::Agent(agent) => (agent.describe(), agent.surface()),
            Self::Unavailable { .. } => return None,
        };
        let dialect = engine.dialect.name().to_owned();
        let remark = match self {
            Self::Reference(reference) => reference.remark.clone(),
            _ => None,
        };
        Some(Run {
            engine: engine.name,
            version: engine.version,
            dialect,
            surface,
            proof: if remark.is_some() { Proof::Emulated } else { Proof::Live },
            remark,
            ..Run::default()
        })
    }
}

impl EngineArgs {
    fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in &self.engine {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        if names.is_empty() { vec![REFERENCE] } else { names }
    }

    /// Finds each engine, and starts none.
    pub fn choices(&self) -> anyhow::Result<Vec<EngineChoice>> {
        let names = self.names();
        let agents = names.iter().filter(|name| **name != REFERENCE).count();
        ensure!(
            self.bin.is_none() || agents == 1,
            "`--bin` goes with exactly one `--engine` that is an agent"
        );
        let mut choices = Vec::new();
        for name in names {
            if self.emulated {
                let emulation = self.emulation(name)?;
                let mut arguments = vec!["--engine", name, "--emulated"];
                arguments.extend(self.dialect.iter().flat_map(|name| ["--dialect", name]));
                let arguments = arguments.into_iter().map(str::to_owned).collect();
                choices.push(EngineChoice { kind: Kind::Reference(emulation), arguments });
                continue;
            } else if name == REFERENCE {
                choices.extend(self.references()?.into_iter().map(|reference| EngineChoice {
                    arguments: vec![
                        "--dialect".into(),
                        reference.description.dialect.name().into(),
                    ],
                    kind: Kind::Reference(reference),
                }));
                continue;
            }
            let manifest = manifest(name)?;
            let engine = manifest.name().to_owned();
            let kind = match Agent::find(
                manifest,
                self.surface,
                self.dialect.as_deref(),
                self.bin.as_deref(),
            ) {
                Ok(agent) => Kind::Agent(Box::new(agent)),
                Err(Unavailable::Usage(error)) => bail!(error),
                Err(why) => Kind::Unavailable { engine, why },
            };
            let given = [
                ("--engine", Some(name.to_owned())),
                ("--bin", self.bin.as_ref().map(|bin| bin.display().to_string())),
                ("--dialect", self.dialect.clone()),
                ("--surface", self.surface.map(|surface| surface.to_string())),
            ];
            let arguments =
                given.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
            choices.push(EngineChoice { kind, arguments: arguments.flatten().collect() });
        }
        Ok(choices)
    }

    /// Adds the user's own files behind these engines.
    pub fn add_to(&self, inputs: &mut Inputs) -> anyhow::Result<()> {
        if let Some(bin) = &self.bin {
            inputs.add(bin, "the agent's program");
        }
        self.engine.iter().try_for_each(|engine| inputs.add_engine(engine))
    }

    /// What each engine is, whether or not it can run here.
    pub fn descriptions(&self) -> anyhow::Result<Vec<Description>> {
        let mut descriptions = Vec::new();
        for name in self.names() {
            match name {
                _ if self.emulated => descriptions.push(self.emulation(name)?.describe()),
                REFERENCE => {
                    descriptions.extend(self.references()?.iter().map(Reference::describe))
                }
                _ => descriptions
                    .push(manifest(name)?.describe(self.surface, self.dialect.as_deref())?),
            }
        }
        Ok(descriptions)
    }

    fn emulation(&self, name: &str) -> anyhow::Result<Reference> {
        let emulation = Reference::emulating(name)?;
        Ok(match &self.dialect {
            Some(dialect) => emulation.speaking(dialect)?,
            None => emulation,
        })
    }

    fn references(&self) -> anyhow::Result<Vec<Reference>> {
        ensure!(
            self.surface.is_none_or(|surface| surface == Surface::Headless),
            "the reference engine only runs headless"
        );
        let names = self.dialect.as_deref().map_or(Reference::DIALECTS.to_vec(), |name| vec![name]);
        let reference = |name| {
            let dialect = Dialect::builtin(name)?;
            ensure!(
                dialect.has_json_config(),
                "the reference engine runs commands, and `{name}` is a plugin dialect"
            );
            Ok(Reference::new(dialect))
        };
        names.into_iter().map(reference).collect()
    }
}

fn manifest(name: &str) -> anyhow::Result<Manifest> {
    Manifest::load(name).map_err(|error| {
        match nearest(name, Manifest::names().chain([REFERENCE])) {
            Some(REFERENCE) if !name.contains(['/', '.']) => {
                anyhow::anyhow!("unknown engine `{name}`; did you mean `{REFERENCE}`?")
            }
            _ => error.into(),
        }
    })
}
