//! `/openapi.json`. Routers and the document are built from the same tables, which take only handlers that
//! describe themselves. What whole groups of routes have in common is added here.

mod admission;
mod kinds;
mod parameters;

use std::sync::{Arc, LazyLock};

use axum::response::IntoResponse;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};

pub use admission::{Answered, Asked, Manifest, Reviewed};
pub use kinds::AnyBody;

use crate::{App, query, routes};

/// Handlers with their descriptions.
pub type Routes = OpenApiRouter<Arc<App>>;

/// Gathers what `routes!` makes of handlers.
pub fn described(table: impl IntoIterator<Item = UtoipaMethodRouter<Arc<App>>>) -> Routes {
    table.into_iter().fold(Routes::default(), Routes::routes)
}

/// This document
#[utoipa::path(
    get, path = "/openapi.json", operation_id = "getOpenApi",
    responses((status = OK, body = Object, description = "OpenAPI 3.1.")),
)]
pub async fn document() -> impl IntoResponse {
    static TEXT: LazyLock<String> = LazyLock::new(|| build().to_string());
    ([(CONTENT_TYPE, "application/json")], TEXT.as_str())
}

/// A status, and when it is given.
type Failure = (u16, &'static str);

const BAD_REQUEST: Failure = (400, "A parameter or the body cannot be read.");
const BODY_FAILURES: &[Failure] =
    &[(408, "The body did not arrive in time."), (413, "The body is too large.")];
const WEBHOOK_FAILURES: &[Failure] = &[
    (403, "A client certificate is required, or this is a quota and the path is not the registered one."),
    (503, "berthd cannot decide rightly for now, so `failurePolicy` applies."),
];
const QUERY_FAILURES: &[Failure] = &[
    (401, "On the TLS port: there is no token, or the API server does not accept it."),
    (403, "On the TLS port: the token lacks the right. On the plain port: `Host` is not a loopback address."),
    (429, "Too many tokens to check, or too many watches."),
    (503, "The answer needs the API server, which did not give one, or the daemon is too busy."),
];

fn build() -> Value {
    let plain = json!({"url": "http://127.0.0.1:9440", "description": "`--query-listen`"});
    let tls = json!({"url": "https://127.0.0.1:9443", "description": "`--listen`"});
    let groups = [
        (routes::webhooks(), WEBHOOK_FAILURES, json!({"tags": ["webhooks"], "servers": [tls]})),
        (routes::probes(), &[], json!({"tags": ["probes"]})),
        (query::routes(), QUERY_FAILURES, json!({"tags": ["queries"], "security": [{}, {"token": []}]})),
    ];
    let mut document = json!({
        "openapi": "3.1.0",
        "info": {
            "title": "berthd",
            "description": "Admission webhooks, and queries on a mirror of a Kubernetes cluster.",
            "version": env!("CARGO_PKG_VERSION"),
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "servers": [{"url": "/", "description": "Where this document came from"}, plain, tls],
        "components": {"schemas": parameters::schemas(), "securitySchemes": {"token": {
            "type": "http",
            "scheme": "bearer",
            "description": "On the TLS port: a token that the API server authorises for the path.",
        }}},
    });
    for (routes, failures, common) in groups {
        let mut group = json!(routes.into_openapi());
        for (path, methods) in members(&mut group["paths"]) {
            for (_, operation) in members(methods) {
                add_failures(operation, failures);
                parameters::narrow(operation);
                absorb(operation, &common);
            }
            document["paths"][path] = methods.take();
        }
        absorb(&mut document["components"]["schemas"], &group["components"]["schemas"]);
    }
    kinds::spell_out(&mut document);
    document
}

/// Adds the errors that an operation does not describe itself.
fn add_failures(operation: &mut Value, of_group: &[Failure]) {
    let (parameters, body) = (operation.get("parameters").is_some(), operation.get("requestBody").is_some());
    let of_input = (parameters || body).then_some(&BAD_REQUEST).into_iter();
    for (status, description) in of_input.chain(BODY_FAILURES.iter().filter(|_| body)).chain(of_group) {
        let response = &mut operation["responses"][status.to_string()];
        if response.is_null() {
            let content = json!({"application/json": {"schema": {"$ref": "#/components/schemas/ApiError"}}});
            *response = json!({"description": description, "content": content});
        }
    }
}

fn members(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

fn absorb(object: &mut Value, more: &Value) {
    for (key, value) in more.as_object().into_iter().flatten() {
        object[key] = value.clone();
    }
}

#[cfg(test)]
mod tests {
    use berthd_model::{Kind, Mirror, State};
    use berthd_policy::{Config, Policy};

    use super::*;
    use crate::Limits;

    #[test]
    fn every_reference_resolves_and_every_operation_has_a_summary_and_an_id_of_its_own() {
        let mut document = build();
        let text = document.to_string();
        for rest in text.split(r##""$ref":"#"##).skip(1) {
            let pointer = rest.split('"').next().unwrap();
            assert!(document.pointer(pointer).is_some(), "{pointer} is not defined");
        }
        let mut ids = std::collections::BTreeSet::new();
        for (path, methods) in members(&mut document["paths"]) {
            for (_, operation) in members(methods) {
                assert!(operation["summary"].is_string(), "{path} has no doc comment");
                assert!(ids.insert(operation["operationId"].to_string()), "{path} repeats an id");
            }
        }
    }

    /// axum names a router's paths only in its `Debug` form.
    fn paths_of(router: &axum::Router) -> Vec<String> {
        format!("{router:?}").split('"').filter(|text| text.starts_with('/')).map(str::to_owned).collect()
    }

    #[test]
    fn every_route_of_either_listener_is_described() {
        let config = Config::default();
        let mirror = Mirror::new(State::new(config.settings(), crate::freshness::now()));
        let app = App::new(mirror, config, None, Limits::default());
        let document = build();
        for router in [routes::webhook_router(app.clone()), routes::query_router(app)] {
            let paths = paths_of(&router);
            assert!(paths.iter().any(|path| path == "/v1/lookup"), "{router:?}");
            let is_page = |path: &str| path == "/" || path.starts_with("/web/");
            for path in paths.iter().filter(|path| !is_page(path) && !path.contains("__private__axum")) {
                let path = path.replace("{resource}", "pods");
                assert!(document["paths"].get(&path).is_some(), "{path} is not in /openapi.json");
            }
        }
    }

    #[test]
    fn kinds_and_policies_are_spelt_as_answers_spell_them() {
        let schemas = &build()["components"]["schemas"];
        assert_eq!(schemas["Kind"]["enum"], json!(Kind::ALL));
        assert_eq!(schemas["Policy"]["enum"], json!(Policy::ALL));
    }

    #[test]
    fn each_kind_has_paths_with_its_own_schema() {
        let document = build();
        for kind in Kind::ALL {
            let namespace = if kind.namespaced() { "/{namespace}" } else { "" };
            let operation = &document["paths"][format!("/v1/{}{namespace}/{{name}}", kind.route())];
            let body = format!("\"#/components/schemas/{}\"", kind.schemas()[0].0);
            assert!(operation.to_string().contains(&body), "{kind}: {operation}");
        }
    }
}
