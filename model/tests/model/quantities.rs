//! Quantities read, print and compare as Kubernetes' do.

use berthd_model::{Amount, Quantity};
use fastrand::Rng;
use serde_json::Value;

use crate::support::{for_seeds, pick, text};

fn quantity(text: &str) -> Quantity {
    text.parse().unwrap()
}

/// A quantity's text, with its exact value in billionths.
fn generated(rng: &mut Rng) -> (String, i128) {
    let (suffix, nanos) = pick(
        rng,
        &[
            ("n", 1),
            ("m", 10i128.pow(6)),
            ("", 10i128.pow(9)),
            ("k", 10i128.pow(12)),
            ("P", 10i128.pow(24)),
            ("Ki", 10i128.pow(9) << 10),
            ("Gi", 10i128.pow(9) << 30),
            ("e-7", 100),
            ("E+4", 10i128.pow(13)),
        ],
    );
    let (sign, whole) = (pick(rng, &["", "+", "-"]), rng.i128(0..100) * pick(rng, &[1, 1000, 1024]));
    let thousandths = pick(rng, &[0, 0, 500, 1, 999]);
    let magnitude = ((whole * 1000 + thousandths) * nanos + 999) / 1000;
    (format!("{sign}{whole}.{thousandths:03}{suffix}"), if sign == "-" { -magnitude } else { magnitude })
}

#[test]
fn every_recorded_example_holds() {
    for line in include_str!("quantities.jsonl").lines() {
        let case: Value = line.parse().unwrap();
        let parsed = text(&case["input"]).parse::<Quantity>();
        assert_eq!(parsed.is_ok(), case["valid"], "{line}");
        let Ok(parsed) = parsed else { continue };
        assert_eq!(parsed.to_string(), case["canonical"], "{line}");
        for (field, actual) in [("milli", parsed.millis()), ("value", parsed.units())] {
            assert_eq!(actual.map(|number| number.to_string()).as_deref(), case[field].as_str(), "{line}");
        }
    }
}

#[test]
fn quantities_compare_by_value() {
    for_seeds(3000, |rng| {
        let ((a, a_nanos), (b, b_nanos)) = (generated(rng), generated(rng));
        assert_eq!(quantity(&a).amount().nanos(), a_nanos, "{a}");
        assert_eq!(quantity(&a).cmp(&quantity(&b)), a_nanos.cmp(&b_nanos), "{a} and {b}");
        assert_eq!(quantity(&a) == quantity(&b), a_nanos == b_nanos, "{a} and {b}");
    });
    assert_eq!(quantity("1073741824"), quantity("1Gi"));
}

#[test]
fn printing_loses_nothing() {
    for_seeds(3000, |rng| {
        let written = quantity(&generated(rng).0);
        assert_eq!(quantity(&written.to_string()), written);
        for resource in ["cpu", "memory"] {
            assert_eq!(quantity(&written.amount().quantity(resource).to_string()), written);
        }
    });
}

#[test]
fn a_huge_exponent_is_never_expanded() {
    let huge = quantity("1e999999999");
    assert_eq!(huge.to_string(), "1e999999999");
    assert_eq!((huge.amount(), huge.units()), (Amount::LIMIT, None));
    assert_eq!(quantity("-1e999999999").amount(), -Amount::LIMIT);
    assert!(quantity("9e999999998") < huge && huge < quantity("11e999999998"));
    assert_eq!(quantity("1e-999999999"), quantity("1n"));
    assert_eq!(quantity("0e999999999").to_string(), "0");
    assert!(quantity("1e9223372036854775807") > huge);
    let beyond = quantity("100000e9223372036854775807");
    assert_eq!(quantity(&beyond.to_string()), beyond);
    assert_eq!(quantity("0.1e-9223372036854775808"), quantity("1n"));
}

#[test]
fn a_megabyte_of_digits_is_read() {
    let (nines, zeros) = ("9".repeat(1 << 20), "0".repeat(1 << 20));
    assert_eq!(quantity(&nines).amount(), Amount::LIMIT);
    assert_eq!(quantity(&format!("{nines}Ei")).units(), Some(i64::MAX));
    assert_eq!(quantity(&format!("0.{nines}")), quantity("1"));
    assert_eq!(quantity(&format!("{zeros}2.{zeros}1")).to_string(), "2000000001n");
    assert_eq!(quantity(&format!("1{zeros}e-{}", zeros.len())), quantity("1"));
    assert!(format!("1e{nines}").parse::<Quantity>().is_err());
}
