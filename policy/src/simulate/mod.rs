//! Plays the API server: takes manifests through its defaults and both webhooks, and stores what passes in a
//! copy of the state, so that each object sees those before it.
//!
//! ```text
//! manifest ─> defaults ─> mutate ─> defaults ─> mutate again, if those changed it ─> validate ─> the copy
//! ```

mod defaults;
mod figures;
mod outcome;
mod update;

use std::sync::Arc;

use berthd_model::records::Namespace;
use berthd_model::{Change, Json, Key, Kind, Name, Object, Record, ResourceList, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

pub use figures::{FigureChange, QuotaChange, quota_changes};
pub use outcome::{Judgement, Outcome, Shadow};

use crate::explain::{PodQuota, ProfileMatches};
use crate::policies::colocation;
use crate::{Context, Operation, Policy, Request, Review, Stage, Target};
use defaults::Defaults;

/// How many of the profiles that do not match a pod are listed.
const UNMATCHED_PROFILES: usize = 10;

/// One proposed write.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Step {
    /// A manifest to create or, if the object is there, to update as `kubectl apply` would.
    #[schema(value_type = Object)]
    Apply(Value),
    /// An object to delete. Its `apiVersion`, `kind` and `metadata` are enough.
    #[schema(value_type = Object)]
    Delete(Value),
    /// New values for some resources of a stored quota.
    Resize {
        #[schema(value_type = String)]
        quota: Name,
        #[serde(default)]
        min: ResourceList,
        #[serde(default)]
        max: ResourceList,
    },
}

/// A step that the API server would refuse before any webhook saw it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadStep(String);

/// A cluster that exists only for as long as someone asks.
pub struct Simulation<'c> {
    /// Its state is the one that the simulation began with.
    context: Context<'c>,
    state: State,
    /// For manifests that name none.
    namespace: &'c str,
    /// The state came with no Namespace at all, so that a missing one means nothing.
    bare: bool,
    defaults: Defaults,
    /// The objects so far of kinds that the state does not hold.
    unmirrored: foldhash::HashSet<(Name, Key)>,
    /// How many names had to be made up.
    generated: usize,
}

/// What a manifest is of.
struct Subject {
    target: Target,
    kind: Name,
    mirrored: Option<Kind>,
    key: Key,
}

impl Subject {
    fn bad(&self, cause: impl std::fmt::Display) -> BadStep {
        BadStep(format!("{} {}: {cause}", self.kind, self.key))
    }

    fn outcome(&self, operation: Operation) -> Outcome {
        let Key { namespace, name } = self.key.clone();
        let (kind, judgement) = (self.kind.clone(), Judgement::default());
        Outcome { kind, namespace, name, operation, judgement, pods: None, object: None }
    }
}

impl<'c> Simulation<'c> {
    pub fn new(context: Context<'c>, namespace: &'c str) -> Self {
        let mut state = context.state.clone();
        state.note_quota_writes();
        Self {
            context,
            state,
            namespace,
            bare: context.state.tables().namespaces.is_empty(),
            defaults: Defaults::default(),
            unmirrored: Default::default(),
            generated: 0,
        }
    }

    /// The state with every step that was allowed.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Judges a step, and takes it if it is allowed.
    pub fn step(&mut self, step: Step) -> Result<Outcome, BadStep> {
        match step {
            Step::Apply(manifest) => self.apply(manifest),
            Step::Delete(manifest) => self.delete(&manifest),
            Step::Resize { quota, min, max } => {
                let stored = self.state.quota_tree().stored(&quota);
                let stored = stored.ok_or_else(|| BadStep(format!("there is no ElasticQuota {quota}")))?;
                self.apply(update::resized(stored, &min, &max))
            }
        }
    }

    fn subject(&self, manifest: &Value) -> Result<Subject, BadStep> {
        let text =
            |path: &str| manifest.pointer(path).and_then(Value::as_str).filter(|text| !text.is_empty());
        let (Some(api_version), Some(kind)) = (text("/apiVersion"), text("/kind")) else {
            return Err(BadStep("an object is no Kubernetes manifest: it needs apiVersion and kind".into()));
        };
        let mirrored = Kind::of_manifest(api_version, kind);
        // The API server converts an object to the version that the webhook registered.
        let (group, version) = match mirrored {
            Some(known) => (known.group(), known.version()),
            None => api_version.split_once('/').unwrap_or(("", api_version)),
        };
        let target = Target::of(group, version, kind);
        let known = mirrored.is_some() || defaults::template_of(api_version, kind).is_some();
        let namespace = match mirrored {
            Some(known) if !known.namespaced() => "",
            _ if known || kind == "LimitRange" => text("/metadata/namespace").unwrap_or(self.namespace),
            _ => text("/metadata/namespace").unwrap_or_default(),
        };
        let name = text("/metadata/name").or(text("/metadata/generateName"));
        if known && name.is_none() {
            return Err(BadStep(format!("a {kind} has no metadata.name")));
        }
        Ok(Subject {
            target,
            kind: kind.into(),
            mirrored,
            key: Key::new(namespace, name.unwrap_or_default()),
        })
    }

    fn apply(&mut self, mut object: Value) -> Result<Outcome, BadStep> {
        let subject = self.subject(&object)?;
        let mut key = subject.key.clone();
        if object["metadata"]["name"].as_str().is_none_or(str::is_empty) {
            self.generated += 1;
            key.name = format!("{}({})", key.name, self.generated).into();
        }
        let stored = subject.mirrored.and_then(|kind| self.state.tables().get(kind, &key));
        let identity = (Name::from(format!("{}/{}", object["apiVersion"], subject.kind)), key.clone());
        let old = match &stored {
            Some(record) => Some(update::merge(record, &mut object)),
            None => self.unmirrored.contains(&identity).then(|| object.clone()),
        };
        let mut outcome = subject.outcome(if old.is_some() { Operation::Update } else { Operation::Create });
        let template =
            defaults::template_of(object["apiVersion"].as_str().unwrap_or_default(), &subject.kind);
        if subject.target != Target::Other || template.is_some() {
            // No rule for writing a quota reads its Namespace.
            let assumed =
                if subject.target == Target::Quota { None } else { self.assume_namespace(&key.namespace) };
            let left_out = old.as_ref().and_then(|old| update::left_out(old, &object));
            let autoscaled = object["spec"]["replicas"].is_null()
                && self.context.state.scalers().of(&key.namespace, &subject.kind, &key.name).is_some();
            outcome.judgement = self.admit(&subject, &mut object, old.as_ref())?;
            outcome.judgement.notes.extend(assumed.into_iter().chain(left_out));
            // The workload may be running already, and a count in its manifest would undo its scaler's work.
            if autoscaled && let Some(spec) = object["spec"].as_object_mut() {
                spec.remove("replicas");
                outcome
                    .judgement
                    .notes
                    .push("its count is its autoscaler's; it is judged as if new, with one replica".into());
            }
        }
        if !outcome.judgement.allowed {
            return Ok(outcome);
        }
        if let Some(template) = template.and_then(|template| object.pointer(template)) {
            outcome.pods = Some(self.admit_pod_of(&subject, template)?);
        }
        match subject.mirrored {
            Some(kind) => {
                let record = update::inherit(self.read(&subject, kind, key, &object)?, stored.as_ref());
                // A quota's flaws have had their denial or warning.
                outcome.judgement.notes.extend(record.flaws().into_iter().filter(|_| kind != Kind::Quota));
                self.state.apply(record.into());
            }
            None => {
                self.defaults.learn(&key, &object);
                self.unmirrored.insert(identity);
            }
        }
        outcome.object = (subject.target != Target::Other).then_some(object);
        Ok(outcome)
    }

    fn delete(&mut self, manifest: &Value) -> Result<Outcome, BadStep> {
        let mut subject = self.subject(manifest)?;
        // A quota is known by its name alone.
        if subject.target == Target::Quota
            && manifest["metadata"]["namespace"].is_null()
            && let Some(stored) = self.state.quota_tree().stored(&subject.key.name)
        {
            subject.key = stored.key.clone();
        }
        let kind = subject.mirrored.ok_or_else(|| subject.bad("berthd does not mirror this kind"))?;
        let stored = self.state.tables().get(kind, &subject.key);
        let mut outcome = subject.outcome(Operation::Delete);
        match stored.ok_or_else(|| subject.bad("there is no such object to delete"))? {
            Record::Quota(quota) => {
                let old = update::manifest(&quota);
                self.call(&subject, Stage::Validate, &Value::Null, Some(&old), &mut outcome.judgement)?;
            }
            Record::Namespace(_) => {
                outcome.judgement.notes.push("the objects in it are left as they are".into())
            }
            _ => {}
        }
        if outcome.judgement.allowed {
            self.state.apply(Change::delete(kind, subject.key));
        }
        Ok(outcome)
    }

    /// Adds a Namespace without labels where the real cluster would have one, and says so.
    fn assume_namespace(&mut self, name: &Name) -> Option<String> {
        if name.is_empty() || self.state.namespace(name).is_some() || !(self.bare || name == "default") {
            return None;
        }
        let key = Key::new("", name);
        let labels = <Namespace as berthd_model::Body>::labels(&key, Default::default()).into();
        let body = Namespace { annotations: Default::default(), terminating: false };
        self.state.apply(Record::Namespace(Arc::new(Object { key, labels, body })).into());
        (name != "default")
            .then(|| format!("the Namespace {name:?} was not given, and is taken to have no labels"))
    }

    /// Leaves `object` as the API server would store it.
    fn admit(
        &self,
        subject: &Subject,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Judgement, BadStep> {
        let (mut judgement, is_new) = (Judgement::default(), old.is_none());
        let fill_in = |object: &mut Value| self.defaults.fill_in(&self.state, subject, object, is_new);
        let note = fill_in(object);
        let mut old = old.cloned();
        old.iter_mut().for_each(|old| drop(fill_in(old)));
        let old = old.as_ref();
        let labels = object["metadata"]["labels"].clone();
        if let Some(mutated) = self.call(subject, Stage::Mutate, object, old, &mut judgement)? {
            object.clone_from(&mutated);
            fill_in(object);
            let so_far = judgement.changes.len();
            if *object != mutated
                && let Some(mut again) = self.call(subject, Stage::Mutate, object, old, &mut judgement)?
            {
                // The plugins have had their last turn.
                defaults::decode(subject.target, &mut again);
                // A policy that only takes a default or a spelling back has changed nothing.
                if again == *object {
                    judgement.changes.truncate(so_far);
                }
                *object = again;
            }
        }
        if judgement.allowed {
            self.call(subject, Stage::Validate, object, old, &mut judgement)?;
        }
        if subject.target == Target::Pod {
            judgement.notes.extend(note.filter(|_| object["spec"]["priority"].is_null()));
            judgement.notes.extend(self.defaults.unknown_runtime_class(object));
            self.describe_pod(subject, object, &labels, &mut judgement)?;
        }
        Ok(judgement)
    }

    /// One call of one webhook. Returns the object, if it changed.
    fn call(
        &self,
        subject: &Subject,
        stage: Stage,
        object: &Value,
        old: Option<&Value>,
        judgement: &mut Judgement,
    ) -> Result<Option<Value>, BadStep> {
        let operation = match old {
            None => Operation::Create,
            Some(_) if object.is_null() => Operation::Delete,
            Some(_) => Operation::Update,
        };
        let (object, old) = (Json::from(object), Json::from(old));
        let request = Request::simulated(
            subject.target,
            &subject.kind,
            operation,
            &subject.key.namespace,
            &object,
            &old,
        );
        let mut review = Review::new(Context { state: &self.state, ..self.context }, request);
        review.run(&[stage]).map_err(|error| subject.bad(error))?;
        Ok(judgement.add(&review).then(|| review.doc.root().to_value()))
    }

    /// What a pod that a controller makes from the workload's `template` would get.
    fn admit_pod_of(&self, workload: &Subject, template: &Value) -> Result<Judgement, BadStep> {
        let name = format!("{}-", workload.key.name);
        let metadata = &template["metadata"];
        let mut pod = json!({
            "metadata": {"generateName": name, "labels": metadata["labels"], "annotations": metadata["annotations"]},
            "spec": template["spec"],
        });
        let key = Key::new(&workload.key.namespace, &name);
        let subject = Subject { target: Target::Pod, kind: "Pod".into(), mirrored: Some(Kind::Pod), key };
        self.admit(&subject, &mut pod, None).map_err(|error| workload.bad(format!("its template: {error}")))
    }

    fn describe_pod(
        &self,
        subject: &Subject,
        pod: &mut Value,
        labels_sent: &Value,
        judgement: &mut Judgement,
    ) -> Result<(), BadStep> {
        // Each real pod has a draw of its own, which the manifest must not come to fix.
        if let Some(at) =
            judgement.changes.iter().position(|change| change.by.rule == colocation::rules::DRAW.id)
        {
            judgement.changes.remove(at);
            pod["metadata"]["annotations"].as_object_mut().map(|all| all.remove(colocation::DRAW_ANNOTATION));
        }
        if let Some(exemption) =
            crate::stored::exemption(self.context, Policy::Colocation, &subject.key.namespace)
        {
            judgement.notes.extend((!self.state.profiles().is_empty()).then_some(exemption));
        } else if self.context.config.is_enabled(Policy::Colocation) {
            // An earlier policy may have added what a profile selects on, and a profile may have replaced it.
            let of = |labels: &Value| {
                ProfileMatches::of(
                    &self.state,
                    &subject.key.namespace,
                    &Json::from(labels),
                    UNMATCHED_PROFILES,
                )
            };
            let both = [of(&pod["metadata"]["labels"]), of(labels_sent)];
            judgement.profiles =
                both.into_iter().max_by_key(|all| all.items.iter().filter(|one| one.matched).count());
        }
        let matched =
            judgement.profiles.iter().flat_map(|profiles| &profiles.items).filter(|one| one.matched);
        let chancy = matched.filter(|one| {
            self.state
                .tables()
                .profiles
                .get(&Key::new("", &one.name))
                .is_some_and(|one| crate::stored::is_chancy(one))
        });
        let draws: Vec<_> =
            chancy.map(|one| format!("profile {:?}: {}; this is one draw", one.name, one.reason)).collect();
        judgement.notes.extend(draws);
        if judgement.allowed
            && let Record::Pod(record) = self.read(subject, Kind::Pod, subject.key.clone(), pod)?
        {
            judgement.quota =
                self.context.config.is_enabled(Policy::Quota).then(|| PodQuota::of(&self.state, &record));
        }
        Ok(())
    }

    fn read(&self, subject: &Subject, kind: Kind, key: Key, object: &Value) -> Result<Record, BadStep> {
        let json = Json::from(object);
        Record::read(kind, key, &json, self.state.settings())
            .map_err(|misread| subject.bad(misread.within(&json)))
    }
}
