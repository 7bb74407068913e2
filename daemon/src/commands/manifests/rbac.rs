//! The service account, and all that it may do.

use std::collections::BTreeMap;

use berthd_model::Kind;
use serde_json::{Value, json};

use super::{Args, NAME, of_cluster};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Args {
    pub(super) fn rbac(&self) -> [Value; 6] {
        let binding = |kind| {
            json!({
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": NAME},
                "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": self.namespace}],
            })
        };
        let paths = ["/v1", "/v1/*", "/metrics", "/openapi.json", "/apis/v1/plugins/ElasticQuota/*"];
        let reading = json!({"rules": [{"nonResourceURLs": paths, "verbs": ["get", "post"]}]});
        [
            self.namespaced("v1", "ServiceAccount", NAME, json!({})),
            of_cluster(RBAC, "ClusterRole", NAME, json!({"rules": cluster_rules()})),
            of_cluster(RBAC, "ClusterRoleBinding", NAME, binding("ClusterRole")),
            self.namespaced(RBAC, "Role", NAME, json!({"rules": namespace_rules()})),
            self.namespaced(RBAC, "RoleBinding", NAME, binding("Role")),
            of_cluster(RBAC, "ClusterRole", "berthd-reader", reading),
        ]
    }

    /// A Secret in which the cluster puts a lasting token of the service account.
    pub(super) fn token(&self) -> Value {
        let mut secret = self.namespaced(
            "v1",
            "Secret",
            "berthd-token",
            json!({"type": "kubernetes.io/service-account-token"}),
        );
        secret["metadata"]["annotations"] = json!({"kubernetes.io/service-account.name": NAME});
        secret
    }
}

/// Every kind is granted, whichever policies are on, because a reload may turn on another.
fn cluster_rules() -> Vec<Value> {
    let mut mirrored: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    Kind::ALL.iter().for_each(|kind| mirrored.entry(kind.group()).or_default().push(kind.plural()));
    let mirroring =
        mirrored.iter().map(|(group, resources)| rule(group, resources, &["get", "list", "watch"]));
    let webhooks = |verbs| {
        let resources = ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"];
        rule("admissionregistration.k8s.io", &resources, verbs)
    };
    let others = [
        webhooks(&["list", "watch"]),
        only(NAME, webhooks(&["get", "update"])),
        rule("authentication.k8s.io", &["tokenreviews"], &["create"]),
        rule("authorization.k8s.io", &["subjectaccessreviews"], &["create"]),
    ];
    mirroring.chain(others).collect()
}

fn namespace_rules() -> [Value; 3] {
    let keep = ["get", "list", "watch", "update"];
    [
        only("berthd-certificates", rule("", &["secrets"], &keep)),
        only("berthd-ca", rule("", &["configmaps"], &keep)),
        only("berthd-quota-writes", rule("coordination.k8s.io", &["leases"], &["get", "create", "update"])),
    ]
}

fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

fn only(name: &str, mut rule: Value) -> Value {
    rule["resourceNames"] = json!([name]);
    rule
}
