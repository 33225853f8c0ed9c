//! Fires an event: picks its hooks, runs them and merges their answers.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use futures_util::future::{BoxFuture, join_all};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::task::JoinSet;

use super::handlers::{self, Setting};
use super::hook::{AtWork, Registered};
use super::occasion::{Occasion, replace_command};
use super::outcomes::Heard;
use super::rules::{Order, Rules, understand};
use crate::contract::Event;
use crate::sandbox::is_exhaustion;
use crate::sandbox::process::Output;

/// Runs one session's hooks by an engine's rules.
pub(crate) struct RuleDispatcher {
    rules: Arc<Rules>,
    setting: Setting,
    /// Hooks whose answers nothing waits for.
    background: JoinSet<io::Result<Output>>,
}

impl RuleDispatcher {
    pub fn new(rules: Arc<Rules>, setting: Setting) -> Self {
        Self { rules, setting, background: JoinSet::new() }
    }

    /// Fails only when the machine is out of something, which is no fault of a hook. Dropping the
    /// future ends the hooks that it waits for.
    pub async fn fire(
        &mut self,
        hooks: &[Registered],
        at_work: &AtWork,
        occasion: &Occasion<'_>,
    ) -> io::Result<Heard> {
        let awake = hooks.iter().filter(|hook| hook.is_awake(at_work));
        let (unawaited, awaited): (Vec<_>, Vec<_>) =
            awake.partition(|hook| hook.configured.options.background);
        for hook in unawaited {
            if let Some(run) = self.start(hook, occasion) {
                self.background.spawn(run);
            }
        }
        let (first, rest): (Vec<_>, Vec<_>) = (awaited.into_iter())
            .partition(|hook| self.rules.first.as_ref() == Some(&hook.configured.event));
        let mut answers = self.run(first, occasion).await?;
        if answers.iter().all(|heard| heard.denial().is_none()) {
            let mut call = occasion.call.cloned();
            let rewrite = answers.iter().rev().find_map(|heard| heard.rewrite.as_ref());
            if let Some((call, new)) = call.as_mut().zip(rewrite) {
                replace_command(call, new);
            }
            let rewritten = Occasion { call: call.as_ref(), ..occasion.clone() };
            answers.extend(self.run(rest, &rewritten).await?);
        }
        let heard = self.rules.merge.merge(occasion.event, answers);
        tracing::debug!(decision = ?heard.decision, rewrite = ?heard.rewrite, "fired {}", occasion.event);
        Ok(heard)
    }

    /// Gives these variables to all later hooks.
    pub fn set_variables(&mut self, variables: BTreeMap<String, String>) {
        self.setting.env.extend(variables);
    }

    /// Waits for the hooks in the background.
    pub async fn finish(&mut self) {
        while self.background.join_next().await.is_some() {}
    }

    async fn run(
        &self,
        hooks: Vec<&Registered>,
        occasion: &Occasion<'_>,
    ) -> io::Result<Vec<Heard>> {
        match self.rules.order {
            Order::Parallel if self.rules.merge.quickest_on.contains(&occasion.event) => {
                self.race(hooks, occasion).await
            }
            Order::Parallel => self.run_together(hooks, occasion).await,
            Order::Sequential | Order::UntilDeny | Order::Chained => {
                self.run_in_turn(hooks, occasion).await
            }
        }
    }

    async fn run_together(
        &self,
        hooks: Vec<&Registered>,
        occasion: &Occasion<'_>,
    ) -> io::Result<Vec<Heard>> {
        let (started, runs): (Vec<_>, Vec<_>) =
            hooks.into_iter().filter_map(|hook| Some((hook, self.start(hook, occasion)?))).unzip();
        let results = join_all(runs).await;
        let finished = started.into_iter().zip(results);
        finished.map(|(hook, result)| self.hear(hook, occasion.event, result)).collect()
    }

    /// Gives the answers as they come, up to the first that decides.
    async fn race(
        &self,
        hooks: Vec<&Registered>,
        occasion: &Occasion<'_>,
    ) -> io::Result<Vec<Heard>> {
        let mut running = FuturesUnordered::new();
        for hook in hooks {
            running.extend(self.start(hook, occasion).map(|run| run.map(move |end| (hook, end))));
        }
        let mut answers: Vec<Heard> = Vec::new();
        while answers.last().is_none_or(|heard| heard.decision.is_none())
            && let Some((hook, result)) = running.next().await
        {
            answers.push(self.hear(hook, occasion.event, result)?);
        }
        Ok(answers)
    }

    async fn run_in_turn(
        &self,
        hooks: Vec<&Registered>,
        occasion: &Occasion<'_>,
    ) -> io::Result<Vec<Heard>> {
        let chained = self.rules.order == Order::Chained;
        let (mut answers, mut call) = (Vec::new(), occasion.call.cloned());
        for hook in hooks {
            let current = Occasion { call: call.as_ref(), ..occasion.clone() };
            let Some(run) = self.start(hook, &current) else { continue };
            let heard = self.hear(hook, occasion.event, run.await)?;
            if chained && let Some((call, new)) = call.as_mut().zip(heard.rewrite.as_ref()) {
                replace_command(call, new);
            }
            let goes_on = self.rules.merge.goes_on_after_deny_on.contains(&occasion.event);
            let last =
                self.rules.order != Order::Sequential && heard.denial().is_some() && !goes_on;
            answers.push(heard);
            if last {
                break;
            }
        }
        Ok(answers)
    }

    /// Gives nothing for a hook that the occasion does not concern, or that has no handler.
    fn start(
        &self,
        hook: &Registered,
        occasion: &Occasion<'_>,
    ) -> Option<BoxFuture<'static, io::Result<Output>>> {
        let rules = self.rules.of(hook);
        let delivery = occasion.deliver_to(hook, rules)?;
        match handlers::find(&hook.configured) {
            Ok(handler) => Some(handler.start(delivery, &self.setting, &rules.run)),
            Err(declined) => {
                tracing::debug!(file = ?hook.file, line = hook.line, "declined {declined}");
                None
            }
        }
    }

    fn hear(
        &self,
        hook: &Registered,
        event: Event,
        result: io::Result<Output>,
    ) -> io::Result<Heard> {
        let result = match result {
            Err(error) if is_exhaustion(&error) => return Err(error),
            result => result,
        };
        let reading = understand(hook, event, &result, &self.rules);
        tracing::debug!(
            file = ?hook.file,
            line = hook.line,
            decision = ?reading.heard.decision,
            failure = ?reading.failure,
            "the hook has ended"
        );
        Ok(reading.heard)
    }
}
