//! The adapter for a hook library that has no agent: `cargo test --example dispatcher`.
mod acme;

use acme::hooks::Hooks;
use hookproof::{Decision, Description, Dialect, Dispatcher, EngineError, HookEvent, Launch};

pub(crate) struct Acme;

impl Dispatcher for Acme {
    type Hooks = Hooks;

    fn describe(&self) -> Description {
        Description::new("acme-hooks", "1.0", Dialect::from_toml(acme::DIALECT).unwrap())
    }

    fn load(&self, launch: Launch) -> Result<Hooks, EngineError> {
        Ok(Hooks::load(&launch.project, &launch.home, &launch.env))
    }

    fn dispatch(&self, hooks: &mut Hooks, event: &HookEvent) -> Result<Decision, EngineError> {
        let said = hooks.fire(&event.name, event.subject.as_deref(), &event.payload)?;
        Ok(said.denial.map_or_else(Decision::proceed, Decision::deny).with_context(said.context))
    }
}

pub(crate) fn main() -> std::process::ExitCode {
    let harness = hookproof::Harness::dispatcher(Acme).contract(1).suite("examples/suite");
    harness.baseline("examples/acme/hooks.toml").main()
}
