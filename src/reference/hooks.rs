//! Fires an event: picks its hooks, runs them and collects the answers.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use tokio::task::JoinSet;

use super::config::Config;
use super::seams::{Invocation, Spawner};
use super::{Context, gate, invocation};
use crate::contract::template::Values;
use crate::contract::{Call, Event};
use crate::dispatch::{Heard, merge, understand};
use crate::sandbox::is_exhaustion;
use crate::sandbox::process::Output;

/// Something that hooks are told about.
#[derive(Debug, Clone)]
pub(super) struct Occasion<'a> {
    pub event: Event,
    pub call: Option<&'a Call>,
    pub values: Values,
    /// Where the shell tool is now.
    pub cwd: &'a Path,
}

pub(super) struct Hooks {
    pub config: Config,
    pub spawner: Arc<dyn Spawner>,
    /// Variables that the start hook set for later hooks.
    pub variables: BTreeMap<String, String>,
    /// Hooks whose answers nothing waits for.
    pub background: JoinSet<io::Result<Output>>,
}

impl Hooks {
    /// Fails only when the machine is out of something, which is no fault of a hook.
    pub async fn fire(&mut self, occasion: &Occasion<'_>, context: &Context) -> io::Result<Heard> {
        let rules = &context.rules;
        let unseen = occasion.call.is_some_and(|call| rules.unguarded_tools.contains(&call.tool()));
        if unseen || rules.never_fires.contains(&occasion.event) {
            return Ok(Heard::default());
        }
        let prepare = |hook, occasion: &Occasion| {
            invocation::prepare(hook, occasion, &self.variables, context)
        };
        let hooks = self.config.loaded.hooks.iter();
        let (unawaited, awaited): (Vec<_>, Vec<_>) =
            hooks.partition(|hook| hook.configured.options.background);
        for invocation in unawaited.into_iter().filter_map(|hook| prepare(hook, occasion)) {
            let spawner = self.spawner.clone();
            self.background.spawn(async move { spawner.run(invocation).await });
        }
        let run = |invocation| run(&*self.spawner, invocation, context);
        let mut heard = Vec::new();
        if rules.runs_in_parallel {
            let invocations = awaited.into_iter().filter_map(|hook| prepare(hook, occasion));
            let runs: Vec<_> = invocations.map(run).collect();
            heard = join_all(runs).await.into_iter().collect::<io::Result<_>>()?;
        } else {
            let mut call = occasion.call.cloned();
            for hook in awaited {
                let current = Occasion { call: call.as_ref(), ..occasion.clone() };
                let Some(invocation) = prepare(hook, &current) else { continue };
                let answer = run(invocation).await?;
                let last = rules.chains_hooks && answer.denial().is_some();
                if let (Some(call), Some(new), true) =
                    (&mut call, &answer.rewrite, rules.chains_hooks)
                {
                    gate::replace_command(call, new);
                }
                heard.push(answer);
                if last {
                    break;
                }
            }
        }
        Ok(merge(heard, rules))
    }
}

async fn run(
    spawner: &dyn Spawner,
    invocation: Invocation,
    context: &Context,
) -> io::Result<Heard> {
    let (hook, event) = (invocation.hook.clone(), invocation.event);
    let output = match spawner.run(invocation).await {
        Err(error) if is_exhaustion(&error) => return Err(error),
        output => output,
    };
    let heard = understand(&hook, event, &output, &context.rules).heard;
    heard.notices.iter().for_each(|text| context.notice(text));
    Ok(heard)
}
