//! Which listener serves what.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{from_fn_with_state, map_request};
use http::uri::Authority;
use http::{Method, StatusCode, Uri, header};
use utoipa_axum::routes;

use crate::openapi::{Routes, described};
use crate::{ApiError, App, access, admission, health, query, web};

pub(crate) fn webhooks() -> Routes {
    described([
        routes!(admission::mutate),
        routes!(admission::validate),
        routes!(admission::validate_on_secret_path),
    ])
}

pub(crate) fn probes() -> Routes {
    described([routes!(health::healthz), routes!(health::readyz)])
}

/// The routes of the TLS listener.
pub fn webhook_router(app: Arc<App>) -> Router {
    let queries = query::routes().route_layer(from_fn_with_state(app.clone(), access::only_readers));
    finish(webhooks().merge(queries).into(), app)
}

/// The routes of the plain listener.
pub fn query_router(app: Arc<App>) -> Router {
    finish(web::routes().merge(query::routes()), app).layer(map_request(only_local_hosts))
}

fn finish(routes: Router<Arc<App>>, app: Arc<App>) -> Router {
    routes
        .merge(probes())
        .fallback(async |uri: Uri| {
            ApiError::not_found(format!("nothing is served at {} on this port", uri.path()))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
        })
        .with_state(app)
}

/// The plain port has no authentication. Without this, a web page could read it through a name that its
/// owner points at 127.0.0.1.
async fn only_local_hosts(request: Request) -> Result<Request, ApiError> {
    let Some(host) = request.headers().get(header::HOST) else { return Ok(request) };
    let local = Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let host = authority.host();
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    });
    if local {
        return Ok(request);
    }
    Err(ApiError::new(StatusCode::FORBIDDEN, format!("this port answers only to localhost, not to {host:?}")))
}
