//! A selector that was accepted prints as text that reads back as the same selector.
#![no_main]

use berthd_model::Selector;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(selector) = text.parse::<Selector>() {
        assert_eq!(selector.to_string().parse(), Ok(selector));
    }
});
