//! YAML as kubectl reads and writes it.

use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use serde_saphyr::{Error, from_multiple_with_options};

use super::{Text, slips};

/// The documents of a text.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Error> {
    from_multiple_with_options(text, options()).or_else(|error| {
        let may_be_overflow =
            matches!(error.without_snippet(), Error::NonFiniteFloat { .. } | Error::Message { .. });
        match may_be_overflow.then(|| respell_overflows(text)) {
            Some(respelt) if respelt != text => from_multiple_with_options(&respelt, options()),
            _ => Err(error),
        }
    })
}

fn respell_overflows(text: &str) -> String {
    let (mut respelt, mut done) = (String::new(), 0);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if let Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } = event
            && let Some(place) = span.byte_range()
            && let Some(spelling) = as_kubectl_takes(&value)
        {
            respelt.extend([&text[done..place.start], &spelling]);
            done = place.end;
        }
    }
    respelt + &text[done..]
}

/// To kubectl an integer beyond 64 bits is a float. A number too large for a float is a string, so it writes a
/// commit such as `12e45678` bare.
fn as_kubectl_takes(scalar: &str) -> Option<String> {
    if scalar.parse::<f64>().ok()?.is_infinite() {
        return Some(format!("'{scalar}'"));
    }
    let is_integer = scalar.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
    let fits = scalar.parse::<i64>().is_ok() || scalar.parse::<u64>().is_ok();
    (is_integer && !fits).then(|| format!("{scalar}.0"))
}

/// The parser's error without its advice to programmers, then the likely causes.
pub fn fault(error: &Error, text: &Text) -> String {
    error.render_with_formatter(&serde_saphyr::UserMessageFormatter) + &slips::hints(&text.content)
}

/// kubectl's YAML, with room for a dump of the largest cluster. The limits on aliases stay.
fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        coerce_quoted_scalars: true,
        budget: serde_saphyr::budget! {
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_merge_keys: 50_000,
            max_depth: berthd_model::json::MAX_DEPTH,
            enforce_alias_anchor_ratio: false,
        },
    }
}
