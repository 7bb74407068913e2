//! `/metrics`, in the OpenMetrics text format.
//!
//! Requests are counted as they are answered. Everything else is read from a snapshot at each scrape, so
//! it costs nothing in between and no series outlives its object.

mod mirror;
mod requests;
mod rules;

use std::fmt;
use std::sync::Arc;

use axum::extract::State;
use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use prometheus_client::encoding::text;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

pub(crate) use requests::Requests;

use crate::{ApiError, App};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Metrics for Prometheus
#[utoipa::path(
    get, path = "/metrics", operation_id = "getMetrics",
    responses((status = OK, body = str, content_type = "application/openmetrics-text", description = "All series.")),
)]
pub async fn metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse, ApiError> {
    let scraped = app.clone();
    let render = move |state: &berthd_model::State| {
        let mut registry = Registry::with_prefix("berthd");
        scraped.requests.register(&mut registry);
        registry.register_collector(Box::new(mirror::Scrape::of(&scraped, state)));
        let mut page = String::new();
        text::encode(&mut page, &registry)
            .map_err(|error| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
        Ok(page)
    };
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], app.offload(render).await?))
}

/// Writes one gauge and all its series.
fn gauge<L: EncodeLabelSet>(
    out: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (L, f64)>,
) -> fmt::Result {
    let mut family = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
    series.into_iter().try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
}

/// Writes a gauge that has no labels.
fn single(out: &mut DescriptorEncoder<'_>, name: &str, help: &str, value: impl Into<f64>) -> fmt::Result {
    out.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value.into())
}
