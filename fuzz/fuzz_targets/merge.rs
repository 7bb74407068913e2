//! A merge leaks no directive and yields a right JSON Patch, and one that only overwrites is idempotent.
#![no_main]

use berthd_model::Json;
use berthd_policy::merge;

fn has_directive(json: &Json<'_>) -> bool {
    json.items().iter().any(has_directive)
        || json.members().any(|(key, value)| {
            matches!(&**key, "$patch" | "$retainKeys")
                || key.starts_with("$setElementOrder/")
                || key.starts_with("$deleteFromPrimitiveList/")
                || has_directive(value)
        })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some([pod, patch]) =
        berthd_fuzz::two_objects(text).filter(|_| text.matches(['[', '{']).count() < 120)
    else {
        return;
    };
    let (pod, patch) = (Json::parse(&pod).unwrap(), Json::parse(&patch).unwrap());
    let Ok(merged) = merge::apply(&pod, &patch) else { return };
    assert!(has_directive(&pod) || !has_directive(&merged));
    berthd_fuzz::check_patch(&pod, &merged);
    if merge::only_overwrites(&patch.to_value()) {
        assert_eq!(merge::apply(&merged, &patch), Ok(merged));
    }
});
