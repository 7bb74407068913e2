//! One request on its way through the policies.

use std::fmt;

use berthd_model::{Json, State};

use crate::document::Document;
use crate::policies::quota;
use crate::webhook::is_exempt;
use crate::{BadReview, Config, Decision, Denial, Policy, Request, Rule, Shadowed, Stop, View};

/// Everything but the request that a decision depends on.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    pub config: &'a Config,
    /// It also holds the time.
    pub state: &'a State,
    /// Fresh random bits, for a pod that has nothing else to tell it from its siblings.
    pub random: u64,
    /// The verdict on [`Decision::quota_write`] given the writes in flight. It replaces the state's own.
    pub quota_verdict: Option<&'a quota::Verdict>,
    /// The namespace of a daemon that registered itself for this call. Only then do exemptions hold.
    pub home: Option<&'a str>,
}

impl<'a> Context<'a> {
    pub fn new(config: &'a Config, state: &'a State, random: u64) -> Self {
        Self { config, state, random, quota_verdict: None, home: None }
    }
}

/// The two webhooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    Mutate,
    Validate,
}

impl Stage {
    /// What the API server does to a request: mutation, then validation of the result.
    pub const BOTH: &'static [Self] = &[Self::Mutate, Self::Validate];
}

/// Decides the AdmissionReview in `body`.
pub fn decide(context: Context<'_>, stages: &[Stage], body: &str) -> Result<Decision, BadReview> {
    let json = Json::parse(body)?;
    let mut review = Review::new(context, Request::read(&json)?);
    review.run(stages)?;
    Ok(review.finish())
}

/// What policies read and write while they decide.
#[derive(Clone, Debug)]
pub struct Review<'a> {
    pub request: Request<'a>,
    pub doc: Document<'a>,
    pub view: View<'a>,
    pub(crate) context: Context<'a>,
    pub(crate) warnings: Vec<(Rule, String)>,
    pub(crate) denial: Option<Denial>,
    pub(crate) shadowed: Vec<Shadowed>,
    pub(crate) quota_write: Option<quota::Write>,
}

impl<'a> Review<'a> {
    pub fn new(context: Context<'a>, request: Request<'a>) -> Self {
        Self::of(context, request, Document::new(request.object))
    }

    fn of(context: Context<'a>, request: Request<'a>, doc: Document<'a>) -> Self {
        let view = View::new(context.state);
        Self {
            request,
            doc,
            view,
            context,
            warnings: Vec::new(),
            denial: None,
            shadowed: Vec::new(),
            quota_write: None,
        }
    }

    /// Runs the enabled policies in order, up to the first denial.
    pub fn run(&mut self, stages: &[Stage]) -> Result<(), BadReview> {
        let (Context { config, home, .. }, request) = (self.context, self.request);
        let applies =
            |policy: &Policy| !home.is_some_and(|home| is_exempt(config.webhook(*policy), &request, home));
        let mut shadows: Vec<(Policy, Self)> = Vec::new();
        for &stage in stages {
            for policy in config.enabled().filter(applies) {
                if !config.is_shadow(policy) {
                    self.step(policy, stage)?;
                } else if let Some((_, shadow)) = shadows.iter_mut().find(|(of, _)| *of == policy) {
                    shadow.step(policy, stage).ok();
                } else if self.denial.is_none() {
                    // On a copy, whose reads, misses and errors go nowhere: a shadow never holds a request up.
                    let mut shadow = Self::of(self.context, self.request, self.doc.restarted());
                    shadow.step(policy, stage).ok();
                    shadows.push((policy, shadow));
                }
            }
        }
        self.shadowed.extend(shadows.into_iter().filter_map(|(policy, shadow)| Shadowed::of(policy, shadow)));
        Ok(())
    }

    pub(crate) fn step(&mut self, policy: Policy, stage: Stage) -> Result<(), BadReview> {
        let logic = self.context.config.logic(policy);
        let outcome = match stage {
            _ if self.denial.is_some() => Ok(()),
            Stage::Mutate => logic.mutate(self),
            Stage::Validate => logic.validate(self),
        };
        match outcome {
            Ok(()) => {}
            Err(Stop::Denied(denial)) => {
                let message = format!("{}: {}: {}", denial.rule, self.request.subject(), denial.message);
                self.denial = Some(Denial { message, ..denial });
            }
            Err(Stop::Malformed(misread)) => return Err(BadReview::Object(misread.within(self.doc.root()))),
        }
        Ok(())
    }

    /// Adds an admission warning, unless the same one is there.
    pub fn warn(&mut self, rule: Rule, message: impl fmt::Display) {
        /// The API server shows 4,096 characters of warnings in all.
        const MOST: usize = 32;
        if self.warnings.len() < MOST {
            // A warning with a control character in it would be dropped whole.
            let warning = (rule, format!("{rule}: {message}").replace(char::is_control, " "));
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    pub fn denial(&self) -> Option<&Denial> {
        self.denial.as_ref()
    }
}
