//! A quantity's canonical form has its value, and quantities order as their amounts do.
#![no_main]

use berthd_model::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let quantities: Vec<Quantity> = text.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    for quantity in &quantities {
        assert_eq!(quantity.to_string().parse(), Ok(*quantity));
    }
    for (a, b) in quantities.iter().zip(quantities.iter().skip(1)) {
        assert_eq!(a.cmp(b).is_eq(), a == b);
        // Amounts are capped, so two that are equal say nothing.
        assert!(a.amount() == b.amount() || a.amount().cmp(&b.amount()) == a.cmp(b));
    }
});
