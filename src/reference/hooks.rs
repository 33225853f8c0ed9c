//! Fires an event: picks its hooks, gives each its input and collects the answers.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;

use super::answers::{self, Heard};
use super::config::{Config, Registered};
use super::seams::{Invocation, Spawner};
use super::{Context, matcher};
use crate::contract::template::{self, Values};
use crate::contract::{Call, Event, Place};
use crate::sandbox::{is_exhaustion, process::Limits};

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
}

impl Hooks {
    /// Fails only when the machine is out of something, which is no fault of a hook.
    pub async fn fire(&self, occasion: &Occasion<'_>, context: &Context) -> io::Result<Heard> {
        let invocations = self
            .config
            .loaded
            .hooks
            .iter()
            .filter_map(|hook| self.invocation(hook, occasion, context));
        let runs = invocations.map(|invocation| async move {
            let hook = invocation.hook.clone();
            match self.spawner.run(invocation).await {
                Err(error) if is_exhaustion(&error) => Err(error),
                output => Ok(answers::understand(&hook, occasion.event, output, context)),
            }
        });
        let runs: Vec<_> = runs.collect();
        let mut heard = Vec::new();
        if context.rules.runs_in_parallel {
            heard = join_all(runs).await.into_iter().collect::<io::Result<_>>()?;
        } else {
            for run in runs {
                heard.push(run.await?);
            }
        }
        Ok(answers::merge(heard, context.rules.merge))
    }

    fn invocation(
        &self,
        hook: &Registered,
        occasion: &Occasion,
        context: &Context,
    ) -> Option<Invocation> {
        let (dialect, rules) = (&hook.dialect, &context.rules);
        let event = dialect.spec.events.get(&hook.configured.event)?;
        let tool = occasion.call.map(|call| dialect.seen_as(call.tool()));
        // An event that asks for permission has fired already by the time the user is needed.
        let repeated =
            occasion.event == Event::NeedsUser && event.on.contains(&Event::PermissionRequest);
        let for_tool =
            event.tools.is_empty() || tool.is_some_and(|tool| event.tools.contains(&tool));
        if !event.on.contains(&occasion.event) || repeated || !for_tool {
            return None;
        }
        let mut values = occasion.values.clone();
        values.extend(occasion.call.map(|call| dialect.call_values(call)).unwrap_or_default());
        values.extend(clock_values());
        values.insert("event".into(), hook.configured.event.as_str().into());
        let subject = match &event.subject {
            Some(subject) => Some(template::expand(subject, &values)),
            None => {
                occasion.call.map(|_| values.get("tool").map(template::as_text).unwrap_or_default())
            }
        };
        if let Some(subject) = subject
            && matcher::matches(hook.configured.matcher.as_deref(), &subject, rules) != Ok(true)
        {
            return None;
        }
        let seconds = hook.configured.timeout.unwrap_or(rules.default_timeout);
        Some(Invocation {
            stdin: format!("{}\n", dialect.payload(event, &values)).into_bytes(),
            shell: rules.shell.clone(),
            cwd: if rules.follows_cd && hook.place != Place::HookDir {
                occasion.cwd
            } else {
                &hook.folder
            }
            .to_owned(),
            env: self.environment(hook, occasion.event, context),
            limits: Limits {
                kills: rules.kills,
                escalates: rules.kills_after_term,
                waits_for_pipes: rules.waits_for_pipes,
                ..Limits::within(Duration::from_secs_f64(seconds.min(1e6)))
            },
            hook: hook.clone(),
            event: occasion.event,
            values,
        })
    }

    fn environment(
        &self,
        hook: &Registered,
        event: Event,
        context: &Context,
    ) -> BTreeMap<String, String> {
        let variables = &hook.dialect.spec.variables;
        let mut env = context.launch.env.clone();
        env.extend(self.variables.clone());
        env.extend(
            variables
                .project
                .iter()
                .map(|name| (name.clone(), context.launch.project.display().to_string())),
        );
        if let Some(name) = variables.env_file.as_ref().filter(|_| event == Event::SessionStart) {
            env.insert(name.clone(), context.state_file("env").display().to_string());
        }
        if !context.rules.hides_provider_key {
            env.insert("MODEL_API_KEY".into(), context.launch.model.key().to_owned());
        }
        env
    }
}

fn clock_values() -> Values {
    let now = SystemTime::now();
    let millis = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let timestamp = humantime::format_rfc3339_millis(now).to_string();
    Values::from([("epoch-ms".into(), millis.into()), ("timestamp".into(), timestamp.into())])
}
