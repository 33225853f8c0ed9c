//! Plays a case as often as the judge needs: with its twins, and again if load has spoilt it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use super::play::play;
use super::probe::{NoProbe, Probe};
use super::scene::Scene;
use super::settings::{Scripts, Settings};
use super::site::Site;
use super::stage::{Folders, plan};
use super::timeline::Timeline;
use crate::contract::template::Values;
use crate::contract::{Case, Ending, Evidence, TwinName};
use crate::engine::{Description, Engine};
use crate::judge::{self, Judgement, Replay};
use crate::sandbox::Sandbox;

/// How often a case is played when the machine's load spoils it.
const ATTEMPTS: usize = 3;
/// The factor by which hooks' time limits grow when the machine was too slow for them.
const STRETCH: u32 = 3;

/// Why the harness could not play a case.
pub(super) type PlayError = Box<dyn Error + Send + Sync>;

/// Something that plays cases on one engine.
pub(crate) trait Play: Sync {
    /// Plays a case once, with its hooks' time limits multiplied by `stretch`.
    fn once(&self, case: &Case, stretch: u32) -> impl Future<Output = Evidence> + Send;

    /// Plays a twin.
    fn own_twin(&self, twin: &Case) -> impl Future<Output = Arc<Evidence>> + Send {
        async { Arc::new(play_twin(self, twin).await) }
    }

    /// Plays a twin, or gives the evidence of an equal one that another case has asked for.
    fn shared_twin(&self, twin: &Case) -> impl Future<Output = Arc<Evidence>> + Send {
        self.own_twin(twin)
    }
}

/// Gathers all the evidence for a case, and gives the verdict on it.
pub(crate) async fn gather(player: &impl Play, case: &Case) -> (Evidence, Judgement) {
    let (mut twins, mut stretch, mut attempt) = (BTreeMap::new(), 1, 1);
    loop {
        let mut evidence = Evidence { twins, ..player.once(case, stretch).await };
        let mut judgement = judge::judge(case, &evidence);
        while let Some(name) = judgement.needs_twin
            && let Some(twin) = case.twin_in(name, evidence.mode)
        {
            let played = match may_share(case, name) {
                true => player.shared_twin(&twin).await,
                false => player.own_twin(&twin).await,
            };
            evidence.twins.insert(name, played);
            judgement = judge::judge(case, &evidence);
        }
        match replay(case, &evidence).filter(|_| attempt < ATTEMPTS) {
            Some(Replay::WithLongerLimits) => stretch *= STRETCH,
            Some(Replay::AsItIs) => {}
            None => return (evidence, judgement),
        }
        tracing::debug!(stretch, "playing the case again, since load may have spoilt it");
        (twins, attempt) = (evidence.twins, attempt + 1);
    }
}

/// Many cases have the same twin. But times are comparable only if they were taken together.
fn may_share(case: &Case, name: TwinName) -> bool {
    match name {
        TwinName::Harmless | TwinName::SameType | TwinName::AskedAbout => true,
        TwinName::Control => !case.checks().any(judge::takes_times),
        TwinName::NoHooks | TwinName::UsualFolder => false,
    }
}

/// An engine that has stopped making progress would only be given longer to do so again.
fn replay(case: &Case, evidence: &Evidence) -> Option<Replay> {
    let replay = judge::replay(case, evidence)?;
    (replay == Replay::AsItIs || evidence.ending != Ending::OutOfTime).then_some(replay)
}

/// A twin has no twins of its own and takes no times, but its hooks' limits can run out early too.
pub(super) async fn play_twin(player: &(impl Play + ?Sized), twin: &Case) -> Evidence {
    let mut evidence = player.once(twin, 1).await;
    for _ in 1..ATTEMPTS {
        if replay(twin, &evidence) == Some(Replay::WithLongerLimits) {
            evidence = player.once(twin, evidence.stretch * STRETCH).await;
        }
    }
    evidence
}

/// Plays fixture cases on an engine in this process.
pub(crate) struct Here<'a> {
    pub engine: &'a Arc<dyn Engine>,
    pub scripts: &'a Scripts,
    pub settings: &'a Settings,
}

impl Play for Here<'_> {
    async fn once(&self, case: &Case, stretch: u32) -> Evidence {
        let played = self.with_probe(case, stretch, Arc::new(NoProbe)).await;
        played.unwrap_or_else(Evidence::aborted)
    }
}

impl Here<'_> {
    /// Stages a fixture case in a new sandbox, and plays it.
    pub(super) async fn with_probe(
        &self,
        case: &Case,
        stretch: u32,
        probe: Arc<dyn Probe>,
    ) -> Result<Evidence, PlayError> {
        let sandbox = Sandbox::create(&self.settings.temp, self.settings.keep)?;
        sandbox.check_room()?;
        let site = Site::open_for(case).await?;
        let site_values = site.as_ref().map_or(Ok(Values::new()), Site::values)?;
        let case = if site.is_some() { case.expand(&site_values) } else { Cow::Borrowed(case) };
        let mut scene = self.stage(&case, &self.engine.describe(), &sandbox, stretch)?;
        scene.values.extend(site_values);
        let timeline = Arc::new(Timeline::open(scene.journal.as_deref(), &scene.bindings)?);
        let played =
            play(self.engine.clone(), scene, timeline.clone(), probe, self.settings.allowance);
        let evidence = match site {
            Some(site) => site.serve_during(played, timeline).await?,
            None => played.await,
        };
        sandbox.check_room()?;
        Ok(evidence)
    }

    fn stage(
        &self,
        case: &Case,
        engine: &Description,
        sandbox: &Sandbox,
        stretch: u32,
    ) -> Result<Scene, PlayError> {
        tracing::debug!("staging the case in {}", sandbox.root().display());
        let mut plan =
            plan(case, engine, self.scripts, Folders::below(sandbox.root(), case), stretch)?;
        plan.write(self.settings.hook_shell.as_deref())?;
        plan.scene.env.extend(sandbox.env());
        Ok(plan.scene)
    }
}
