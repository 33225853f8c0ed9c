//! Reads a hook's JSON by the forms of answer that the engine accepts, and checks its fields.

use std::collections::BTreeMap;
use std::mem::discriminant;

use serde::Deserialize;
use serde_json::Value;

use super::exceptions::Exception;
use super::heard::{Decision, Heard, TEXT_LIMIT};
use crate::contract::{Answer, Event, Tool, clip, template};
use crate::dialect::{Dialect, Form, recognise};
use crate::dispatch::hook::Registered;
use crate::dispatch::schema::{Cost, Field, Fit, Schema, Type};

/// Where an engine's answers depart from its dialect's.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub(crate) struct AnswerRules {
    /// Further forms. The dialect's own outrank them.
    pub accepts: Vec<Accepted>,
    /// Another dialect whose forms are accepted too.
    #[serde(deserialize_with = "Dialect::by_name")]
    pub accepts_those_of: Option<Dialect>,
    /// Answers of the dialect that have no effect.
    pub ignores: BTreeMap<Event, Vec<Answer>>,
    /// An answer must name its event where its form does.
    pub needs_event_name: bool,
    /// A deny with no reason has no effect.
    pub deny_needs_reason: bool,
    /// The field whose text joins the reason of another hook's deny, in an answer with no decision.
    pub spare_reason: Option<String>,
    /// A deny's reason may stand in any of these fields, and it is not known which the model gets.
    pub rival_reasons: Vec<String>,
    /// What some fields do together. Each is tried on the answer as the hook gave it.
    pub exceptions: Vec<Exception>,
    /// The fields beside those of the forms, and what a wrong one costs.
    pub schema: Schema,
}

impl Default for AnswerRules {
    fn default() -> Self {
        Self {
            accepts: Vec::new(),
            accepts_those_of: None,
            ignores: BTreeMap::new(),
            needs_event_name: true,
            deny_needs_reason: false,
            spare_reason: None,
            rival_reasons: Vec::new(),
            exceptions: Vec::new(),
            schema: Schema::default(),
        }
    }
}

/// A form of answer that an engine accepts beside its dialect's.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Accepted {
    #[serde(default)]
    on: Vec<Event>,
    /// Further events, by the vendor's names.
    #[serde(default)]
    under: Vec<String>,
    answer: Answer,
    form: Form,
    /// The model gets no further request in this turn.
    #[serde(default)]
    ends_turn: bool,
    /// Its decision outranks any other, in the same answer or in another hook's.
    #[serde(default)]
    overrules: bool,
}

/// Something in an answer that fits neither a form nor the schema.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Misfit {
    cost: Cost,
    message: String,
}

/// The forms that one hook may answer in.
pub(crate) struct Forms<'a> {
    on: Event,
    /// The vendor's name for the event.
    event: &'a str,
    /// The forms beyond the dialect's, each with its rule unless it is another dialect's.
    extra: Vec<(Answer, &'a Form, Option<&'a Accepted>)>,
    own: Vec<(Answer, &'a Form)>,
    /// The arguments of a shell call, as hooks get them.
    shell_input: Option<&'a Value>,
    rules: &'a AnswerRules,
}

impl<'a> Forms<'a> {
    pub fn of(hook: &'a Registered, on: Event, rules: &'a AnswerRules) -> Self {
        let own = hook.event().into_iter().flat_map(|spec| &spec.answers);
        let own: Vec<_> = own.map(|(answer, form)| (*answer, form)).collect();
        let borrowed = (rules.accepts_those_of.iter())
            .flat_map(|dialect| dialect.spec.events_for(on, None))
            .flat_map(|(_, spec)| &spec.answers)
            .filter(|(answer, form)| !own.contains(&(**answer, *form)))
            .map(|(answer, form)| (*answer, form, None));
        let listed = (rules.accepts.iter())
            .filter(|extra| extra.on.contains(&on) || extra.under.contains(&hook.configured.event))
            .map(|extra| (extra.answer, &extra.form, Some(extra)));
        let extra = borrowed.chain(listed).collect();
        let shell_input = hook.dialect.spec.tools.get(&Tool::Shell).map(|tool| &tool.input);
        Self { on, event: &hook.configured.event, extra, own, shell_input, rules }
    }

    /// Fails for an answer that the engine refuses as a whole.
    pub fn read(&self, output: &Value) -> Result<Heard, Misfit> {
        let mut heard = Heard::default();
        for misfit in self.misfits(output) {
            match misfit.cost {
                Cost::Refused => return Err(misfit),
                Cost::Unknown => heard.doubt = Some(misfit.message),
                Cost::Ignored => {}
            }
        }
        let mut amended = output.clone();
        self.exceptions(output).for_each(|exception| exception.amend(&mut amended));
        heard.displaces = self.exceptions(output).any(|exception| exception.displaces);
        heard.spoils_call = self.exceptions(output).find_map(|one| one.spoils_call.clone());
        let (output, mut overruling) = (&amended, None);
        for (answer, form, rule) in &self.extra {
            if self.take(*answer, form, output, &mut heard)
                && let Some(rule) = rule
            {
                heard.ends_turn |= rule.ends_turn;
                overruling = heard.decision.clone().filter(|_| rule.overrules).or(overruling);
            }
        }
        let loose = heard.decision.take();
        let ignored = self.rules.ignores.get(&self.on);
        for (answer, form) in &self.own {
            if !ignored.is_some_and(|ignored| ignored.contains(answer)) {
                self.take(*answer, form, output, &mut heard);
            }
        }
        heard.loose = heard.decision.is_none() && loose.is_some();
        heard.decision = heard.decision.or(loose);
        if let Some(firm) = overruling {
            // The same decision in the dialect's form keeps its own reason.
            heard.decision = heard.decision.filter(|own| own.0 == firm.0).or(Some(firm));
            heard.overrules = true;
        }
        let spare = self.rules.spare_reason.as_ref().filter(|_| heard.decision.is_none());
        heard.spare_reason = spare.and_then(|key| Some(clip(output[key].as_str()?, TEXT_LIMIT)));
        Ok(heard)
    }

    /// All that is wrong with an answer, whatever it costs.
    pub fn misfits(&self, output: &Value) -> Vec<Misfit> {
        let mut allowed = Leaves::new();
        let forms = self.extra.iter().map(|extra| extra.1).chain(self.own.iter().map(|own| own.1));
        forms.for_each(|form| collect_leaves("", form, &mut allowed));
        let mut misfits = Vec::from_iter(self.missing_event_name(output, &allowed));
        self.check_members("", output, &allowed, &mut misfits);
        for exception in self.exceptions(output) {
            let costs = [(Cost::Refused, &exception.refused), (Cost::Unknown, &exception.unknown)];
            for (cost, message) in costs {
                misfits.extend(message.clone().map(|message| Misfit { cost, message }));
            }
        }
        misfits
    }

    fn exceptions(&self, output: &Value) -> impl Iterator<Item = &'a Exception> {
        self.rules
            .exceptions
            .iter()
            .filter(|exception| exception.applies(self.on, self.event, output))
    }

    fn needs_event_name(&self, output: &Value) -> bool {
        self.rules.needs_event_name && !self.exceptions(output).any(|one| one.names_any_event)
    }

    fn missing_event_name(&self, output: &Value, allowed: &Leaves) -> Option<Misfit> {
        let (path, _) = allowed.iter().find(|(_, forms)| forms[0] == "{event}")?;
        let (parent, key) = path.rsplit_once('.')?;
        let part = output.get(parent).filter(|part| part.is_object())?;
        (self.needs_event_name(output) && part[key] != self.event).then(|| Misfit {
            cost: self.rules.schema.wrong_type,
            message: format!("`{path}` must be \"{}\"", self.event),
        })
    }

    fn check_members(&self, at: &str, object: &Value, allowed: &Leaves, misfits: &mut Vec<Misfit>) {
        let schema = &self.rules.schema;
        for (key, value) in object.as_object().into_iter().flatten() {
            let path = format!("{at}{key}");
            let inner = format!("{path}.");
            let has_members = allowed.keys().any(|known| known.starts_with(&inner));
            let fit = match (schema.field(&path, &[self.on]), allowed.get(&path)) {
                (Some(field), _) => schema.check(field, value),
                (None, None)
                    if value.is_object()
                        && (has_members || schema.has_fields_in(&inner, &[self.on])) =>
                {
                    self.check_members(&inner, value, allowed, misfits);
                    continue;
                }
                // A form may stand for a whole table, such as one of variables.
                (None, _) if at_table(at, allowed) => continue,
                (None, Some(leaves)) => schema.check(&field_for(leaves), value),
                (None, None) if has_members => {
                    schema.check(&Field { kind: Type::Object, ..Field::default() }, value)
                }
                (None, None) => {
                    let message = format!("`{}` is not a field of this answer", clip(&path, 80));
                    misfits.push(Misfit { cost: schema.unknown, message });
                    continue;
                }
            };
            if let Fit::Wrong(cost) = fit {
                let message = format!("`{path}` cannot be {}", clip(&value.to_string(), 80));
                misfits.push(Misfit { cost, message });
            }
        }
    }

    /// An argument beside a rewritten command that the shell tool may refuse, so that nothing runs.
    fn strange_argument(&self, form: &Form, output: &Value) -> Option<String> {
        let mut leaves = Leaves::new();
        collect_leaves("", form, &mut leaves);
        let (command, _) = leaves.iter().find(|(_, forms)| forms[0] == "{text}")?;
        let (table, _) = command.rsplit_once('.')?;
        let arguments = table.split('.').fold(output, |value, key| &value[key]).as_object()?;
        let (key, _) = arguments.iter().find(|(key, value)| {
            let path = format!("{table}.{key}");
            let usual = self.shell_input.and_then(|input| input.get(key));
            let listed = self.rules.schema.field(&path, &[self.on]);
            !(leaves.contains_key(&path)
                || usual.is_some_and(|usual| discriminant(usual) == discriminant(*value))
                || listed.is_some_and(|field| self.rules.schema.check(field, value) == Fit::Fits))
        })?;
        Some(format!("this value of the argument `{}` in a rewrite", clip(key, 80)))
    }

    /// Adds an answer to what was heard, if the output has its form.
    fn take(&self, answer: Answer, form: &Form, output: &Value, heard: &mut Heard) -> bool {
        let unnamed = (!self.needs_event_name(output)).then(|| without_event_name(form));
        let Some(found) = recognise(unnamed.as_ref().unwrap_or(form), self.event, output) else {
            return false;
        };
        let text = found.get("text").map(|text| clip(&template::as_text(text), TEXT_LIMIT));
        let reason = text.as_deref().unwrap_or("");
        match answer {
            Answer::Abstain => {}
            Answer::Allow => heard.decision = Some((Decision::Allow, String::new())),
            Answer::Ask => heard.decision = Some((Decision::Ask, reason.into())),
            Answer::Deny if self.rules.deny_needs_reason && reason.trim().is_empty() => {}
            Answer::Deny | Answer::ContinueTurn => {
                heard.decision = Some((Decision::Deny, reason.into()));
            }
            Answer::AddContext => heard.context.extend(text),
            Answer::Rewrite => {
                heard.rewrite = text;
                heard.doubt = heard.doubt.take().or_else(|| self.strange_argument(form, output));
            }
            Answer::RewritePath => heard.path = text,
            Answer::ReplaceResult => heard.result = text,
            Answer::Halt => {
                heard.ends_turn = true;
                heard.notices.extend(text);
            }
            Answer::Notice => heard.notices.extend(text),
            Answer::SetVariable => {
                let table = found.get("table").and_then(Value::as_object).into_iter().flatten();
                let pairs = table.map(|(name, value)| (name.clone(), template::as_text(value)));
                heard.variables.extend(pairs);
            }
        }
        true
    }
}

/// What the forms have at each dotted path: constants and placeholders.
type Leaves<'a> = BTreeMap<String, Vec<&'a Value>>;

fn collect_leaves<'a>(at: &str, form: &'a Form, leaves: &mut Leaves<'a>) {
    for (key, item) in form.as_object().into_iter().flatten() {
        if item.is_object() {
            collect_leaves(&format!("{at}{key}."), item, leaves);
        } else {
            leaves.entry(format!("{at}{key}")).or_default().push(item);
        }
    }
}

/// Whether the forms have a placeholder for the keys of the object at this path.
fn at_table(at: &str, allowed: &Leaves) -> bool {
    allowed.keys().any(|path| path.strip_prefix(at).and_then(template::whole).is_some())
}

/// The field that the forms imply: any text where one has a placeholder, or else their constants.
fn field_for(leaves: &[&Value]) -> Field {
    if leaves.iter().any(|leaf| leaf.as_str().and_then(template::whole).is_some()) {
        return Field { kind: Type::String, ..Field::default() };
    }
    Field { only: leaves.iter().copied().cloned().collect(), ..Field::default() }
}

fn without_event_name(form: &Form) -> Form {
    let Some(members) = form.as_object() else { return form.clone() };
    let kept = members.iter().filter(|(_, item)| *item != "{event}");
    kept.map(|(key, item)| (key.clone(), without_event_name(item))).collect()
}
