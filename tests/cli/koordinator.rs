//! koord-scheduler's query paths.

use serde_json::{Value, json};

use crate::run::Scratch;
use crate::support::Daemon;

const QUOTAS: &str = "/apis/v1/plugins/ElasticQuota/quotas";

const STATE: &str = r#"
{apiVersion: v1, kind: Node, metadata: {name: node}, status: {allocatable: {cpu: '100'}}}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: shop, labels: {quota.scheduling.koordinator.sh/is-parent: 'true'}}
spec: {min: {cpu: '20'}, max: {cpu: '40'}}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata:
  name: web
  namespace: web
  labels:
    quota.scheduling.koordinator.sh/parent: shop
    quota.scheduling.koordinator.sh/allow-lent-resource: 'false'
  annotations: {quota.scheduling.koordinator.sh/shared-weight: '{"cpu":"7"}'}
spec: {min: {cpu: '10'}, max: {cpu: '30'}}
---
apiVersion: scheduling.sigs.k8s.io/v1alpha1
kind: ElasticQuota
metadata: {name: lab, labels: {quota.scheduling.koordinator.sh/tree-id: research}}
spec: {max: {cpu: '1'}}
---
apiVersion: v1
kind: Pod
metadata: {name: bound, namespace: web}
spec: {nodeName: node, containers: [{name: main, resources: {requests: {cpu: '2', memory: 1Gi}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: pending, namespace: web}
spec: {containers: [{name: main, resources: {requests: {cpu: '3'}}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: done, namespace: web}
spec: {nodeName: node, containers: [{name: main, resources: {requests: {cpu: '5'}}}]}
status: {phase: Succeeded}
"#;

fn keys(map: &Value) -> Vec<&str> {
    map.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn quotas_come_in_koord_schedulers_names_and_shapes() {
    let scratch = Scratch::new();
    let daemon = Daemon::builder().flag("--state", scratch.write("state.yaml", STATE)).start();
    let get = |path: &str| daemon.get(&format!("{QUOTAS}{path}"));
    let cpu = |cores: &str| json!({"cpu": cores});

    let web = json!({
        "name": "web", "parentName": "shop", "isParent": false, "allowLentResource": false, "tree": "",
        "min": cpu("10"), "max": cpu("30"), "sharedWeight": cpu("7"),
        "request": cpu("10"), "childRequest": cpu("5"), "selfRequest": cpu("5"),
        "used": cpu("2"), "selfUsed": cpu("2"),
        "allocated": cpu("2"), "guaranteed": cpu("10"), "runtime": cpu("10"),
    });
    assert_eq!(get("/web").ok(), web);

    let all = get("").ok();
    assert_eq!(keys(&all), ["koordinator-default-quota", "koordinator-system-quota", "lab", "shop", "web"]);
    assert_eq!(all["web"], web);
    assert_eq!(all["koordinator-default-quota"]["parentName"], "koordinator-root-quota");
    let parent = ["childRequest", "selfRequest", "used", "selfUsed", "sharedWeight"];
    assert_eq!(parent.map(|field| all["shop"][field].clone()), ["10", "0", "2", "0", "40"].map(cpu));
    assert_eq!(keys(&get("?tree=research").ok()), ["lab"]);
    assert_eq!(get("?tree=&includePods=false&unknown=1").ok(), all);

    let pods = json!({
        "web/bound": {"isAssigned": true, "resource": {"cpu": "2", "memory": "1Gi"}},
        "web/pending": {"isAssigned": false, "resource": cpu("3")},
    });
    assert_eq!(get("/web?includePods=true").ok()["podCache"], pods);
    let all = get("?includePods=true").ok();
    assert_eq!([&all["web"]["podCache"], &all["shop"]["podCache"]], [&pods, &Value::Null]);

    let absent = get("/absent");
    assert_eq!((absent.status, &absent.body), (404, &json!({"message": "there is no ElasticQuota absent"})));
}
