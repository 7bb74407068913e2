//! YAML as kubectl reads and writes it.

use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use serde_saphyr::{Error, from_multiple_with_options};

use super::{Text, slips};

/// The documents of a text.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Error> {
    match from_multiple_with_options(text, options()) {
        Err(error) if matches!(error.without_snippet(), Error::NonFiniteFloat { .. }) => {
            from_multiple_with_options(&quote_overflows(text), options())
        }
        outcome => outcome,
    }
}

/// To kubectl a number too large for a float is a string, so it writes a commit such as `12e45678` bare.
fn quote_overflows(text: &str) -> String {
    let (mut quoted, mut done) = (String::new(), 0);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if let Event::Scalar { value: scalar, style: ScalarStyle::Plain { .. }, .. } = event
            && let Some(place) = span.byte_range()
            && scalar.parse().is_ok_and(f64::is_infinite)
        {
            quoted.extend([&text[done..place.start], "'", &scalar, "'"]);
            done = place.end;
        }
    }
    quoted + &text[done..]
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
