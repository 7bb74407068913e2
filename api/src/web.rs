//! The web page: the files of `web/`, built into the binary as they are.

use axum::Router;
use axum::routing::get;
use http::header;

/// Only berthd's own files run or load, and the browser refuses to turn any string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// The path, media type and text of each file.
macro_rules! files {
    ($($media:literal: $($name:literal)+;)+) => {
        [$($((concat!("/web/", $name), $media, include_str!(concat!("../web/", $name))),)+)+]
    };
}

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = ("/", "text/html; charset=utf-8", include_str!("../web/index.html"));
    let files = files! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "css/theme.css" "css/shell.css" "css/grid.css" "css/details.css";
        "text/javascript; charset=utf-8":
            "main.js"
            "lib/api.js" "lib/bar.js" "lib/browser.js" "lib/columns.js" "lib/dom.js" "lib/format.js"
            "lib/grid.js" "lib/listing.js" "lib/parts.js" "lib/route.js" "lib/tree.js"
            "views/audit.js" "views/decisions.js" "views/explanation.js" "views/health.js" "views/hpas.js"
            "views/namespaces.js" "views/profiles.js" "views/quotas.js";
    };
    files.into_iter().chain([page]).fold(Router::new(), |router, (path, media, text)| {
        let headers = [
            (header::CONTENT_TYPE, media),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            // Another version of berthd may answer at this address tomorrow.
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
