//! The probes and `/v1/status`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use berthd_model::{Kind, Phase, StoreHealth, Time};
use berthd_policy::Policy;
use http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use crate::configuration::ConfigStatus;
use crate::{App, freshness};

/// How many of a kind's unreadable objects are named.
const NAMED: usize = 20;

/// How the daemon is doing.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    version: &'static str,
    ready: bool,
    /// Everything that is wrong, a line each.
    troubles: Vec<String>,
    config: ConfigStatus,
    policies: Vec<PolicyStatus>,
    kinds: Vec<KindStatus>,
    store: StoreHealth,
}

#[derive(Debug, Serialize, ToSchema)]
struct PolicyStatus {
    name: Policy,
    /// `on`, `shadow` or `off`.
    mode: &'static str,
    /// Why, if no setting says so.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct KindStatus {
    kind: Kind,
    /// Its name under `/v1`.
    resource: &'static str,
    count: usize,
    phase: Phase,
    version: Option<String>,
    fresh: bool,
    /// For how long it has been out of touch; null if it has not been listed.
    age_seconds: Option<u64>,
    last_contact: Option<Time>,
    last_error: Option<String>,
    unreadable_count: usize,
    /// The first few.
    unreadable: Vec<Unreadable>,
}

#[derive(Debug, Serialize, ToSchema)]
struct Unreadable {
    object: String,
    cause: String,
}

impl Status {
    fn of(app: &App) -> Self {
        let (state, config) = (app.mirror.snapshot(), app.config());
        let kinds: Vec<KindStatus> = Kind::ALL.into_iter().map(|kind| KindStatus::of(&state, kind)).collect();
        let mut troubles: Vec<String> =
            app.is_draining().then(|| "shutting down".to_owned()).into_iter().collect();
        for status in kinds.iter().filter(|status| status.phase != Phase::Off) {
            troubles.extend(freshness::trouble(&state, status.kind));
            if let Some(Unreadable { object, cause }) = status.unreadable.first() {
                let (count, plural) = (status.unreadable_count, status.kind.plural());
                troubles.push(format!("{count} of the {plural} cannot be read, such as {object}: {cause}"));
            }
        }
        troubles.extend(state.store_health().error.iter().map(|error| format!("store: {error}")));
        let loading = app.config_status();
        // Its further lines quote the file, and anyone may read the troubles at `/readyz`.
        let refusal = loading.error.as_ref().and_then(|error| error.lines().next());
        troubles.extend(refusal.map(|cause| format!("the new configuration was refused: {cause}")));
        troubles.extend(app.troubles().lines());
        let reason = |policy| {
            config.stands_back_for(policy).map(|webhook| {
                format!(
                    "Koordinator's webhook {webhook} mutates pods too; turn off its feature gate \
                     PodMutatingWebhook, or set {policy}.shadow to false"
                )
            })
        };
        Self {
            version: env!("CARGO_PKG_VERSION"),
            ready: app.is_ready(),
            troubles,
            config: loading,
            policies: Policy::ALL
                .into_iter()
                .map(|name| PolicyStatus { name, mode: config.mode(name), reason: reason(name) })
                .collect(),
            kinds,
            store: state.store_health().clone(),
        }
    }
}

impl KindStatus {
    fn of(state: &berthd_model::State, kind: Kind) -> Self {
        let health = state.health(kind);
        let unreadable = state.unreadable(kind).take(NAMED);
        Self {
            kind,
            resource: kind.route(),
            count: state.tables().len(kind),
            phase: health.phase,
            version: health.version.clone(),
            fresh: health.is_fresh(),
            age_seconds: health.age(freshness::now()),
            last_contact: health.last_contact,
            last_error: health.error.clone(),
            unreadable_count: state.unreadable(kind).count(),
            unreadable: unreadable
                .map(|(key, cause)| Unreadable { object: key.to_string(), cause: cause.into() })
                .collect(),
        }
    }
}

impl App {
    /// Whether every kind in use is loaded or has failed, the daemon knows its modes and has its credentials,
    /// and it is not shutting down. The kinds that a reload is still listing do not count,
    /// or all replicas would leave their Service at once.
    pub fn is_ready(&self) -> bool {
        let config = self.config();
        let state = self.state_for(&config);
        !self.is_draining()
            && !config.is_undecided()
            && self.access.is_ready()
            && config.kinds().iter().all(|kind| state.health(kind).is_settled())
    }
}

/// How the daemon, its mirror and its store are doing
#[utoipa::path(
    get, path = "/v1/status", operation_id = "getStatus",
    responses((status = OK, body = Status, description = "The status, ready or not.")),
)]
pub async fn status(State(app): State<Arc<App>>) -> Json<Status> {
    Json(Status::of(&app))
}

/// Whether the process answers
#[utoipa::path(
    get, path = "/healthz", operation_id = "healthz",
    responses((status = OK, body = str, description = "It does.")),
)]
pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether the daemon should get requests
///
/// Each line after the first names a trouble.
#[utoipa::path(
    get, path = "/readyz", operation_id = "readyz",
    responses(
        (status = OK, body = str, description = "Every kind in use is loaded or has failed."),
        (status = SERVICE_UNAVAILABLE, body = str, description = "It is starting or shutting down."),
    ),
)]
pub async fn readyz(State(app): State<Arc<App>>) -> (StatusCode, String) {
    let Status { ready, troubles, .. } = Status::of(&app);
    let (code, verdict) =
        if ready { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, "not ready") };
    (code, troubles.iter().fold(format!("{verdict}\n"), |text, trouble| text + trouble + "\n"))
}
