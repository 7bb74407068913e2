use berthd_policy::{Context, Stage, decide};
use serde_json::{Value, json};

use crate::support::{Cluster, review, yaml};

#[test]
fn a_body_that_is_no_review_is_refused_with_the_place_and_the_cause() {
    let cluster = Cluster::new("{}", "");
    let error = |body: &str| {
        decide(Context::new(&cluster.config, &cluster.state, 0), Stage::BOTH, body).unwrap_err().to_string()
    };
    let changed = |field: &str, value: Value| {
        let mut body = review("CREATE", &yaml("{apiVersion: v1, kind: Pod}"), &Value::Null);
        body["request"][field] = value;
        body.to_string()
    };
    for (body, cause) in [
        ("{\n  \"kind\" 1}".to_owned(), "expected ':' at line 2, column 10"),
        (r#"{"kind":"AdmissionReview"}"#.to_owned(), "needs kind AdmissionReview and a request"),
        (changed("operation", json!("PATCH")), "request: operation must be"),
        (changed("object", json!([])), "request.object: expected an object, found a list"),
        (changed("object", Value::Null), "needs an object"),
        (changed("uid", json!(1)), "request.uid: expected a string, found 1"),
    ] {
        assert!(error(&body).contains(cause), "{} lacks {cause}", error(&body));
    }
}

#[test]
fn a_kind_that_no_policy_knows_is_allowed_untouched() {
    let object = yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: b}}");
    let outcome = Cluster::new("{}", "").create(&object);
    assert_eq!((outcome.decision.denial, outcome.object), (None, object));
    assert_eq!(outcome.decision.reads.iter().count(), 0);
}
