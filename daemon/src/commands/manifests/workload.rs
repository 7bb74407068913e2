//! The pods, and what surrounds them.

use serde_json::{Value, json};

use super::{Args, Mode, NAME, labels, of_cluster};

/// The image's user.
const USER: u32 = 65532;
const DRAIN_SECONDS: u32 = 15;
const DATA_DIR: &str = "/var/lib/berthd";
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";

impl Args {
    pub(super) fn workload(&self, config: &str) -> Vec<Value> {
        let class = json!({"value": 1_000_000_000, "description": "Other workloads need berthd in order to be admitted."});
        let service =
            json!({"selector": labels(), "ports": [{"name": "https", "port": 443, "targetPort": "https"}]});
        let mut objects = vec![
            of_cluster("scheduling.k8s.io/v1", "PriorityClass", NAME, class),
            self.namespaced("v1", "ConfigMap", "berthd-config", json!({"data": {"config.yaml": config}})),
            self.namespaced("v1", "Service", NAME, json!({"spec": service})),
        ];
        // A new pod is ready before an old one ends, unless both would need the same port of the host.
        let pace =
            json!({"maxSurge": u8::from(!self.host_network), "maxUnavailable": u8::from(self.host_network)});
        let rolling = json!({"type": "RollingUpdate", "rollingUpdate": pace});
        let mut spec = json!({
            "minReadySeconds": 5,
            "selector": selector(),
            "template": {"metadata": {"labels": labels()}, "spec": self.pod()},
        });
        if self.mode == Mode::DaemonSet {
            spec["updateStrategy"] = rolling;
            objects.push(self.namespaced("apps/v1", "DaemonSet", NAME, json!({"spec": spec})));
        } else {
            (spec["strategy"], spec["replicas"]) = (rolling, self.replicas.into());
            let budget = json!({"maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow", "selector": selector()});
            objects.push(self.namespaced("apps/v1", "Deployment", NAME, json!({"spec": spec})));
            objects.push(self.namespaced("policy/v1", "PodDisruptionBudget", NAME, json!({"spec": budget})));
        }
        objects
    }

    fn pod(&self) -> Value {
        let mut pod = json!({
            "serviceAccountName": NAME,
            "priorityClassName": NAME,
            "terminationGracePeriodSeconds": DRAIN_SECONDS + 15,
            "enableServiceLinks": false,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [self.daemon()],
            "volumes": [{"name": "config", "configMap": {"name": "berthd-config"}}, {"name": "data"}],
        });
        if self.mode == Mode::DaemonSet {
            pod["nodeSelector"] = json!({CONTROL_PLANE: ""});
            pod["tolerations"] =
                json!([{"key": CONTROL_PLANE, "operator": "Exists", "effect": "NoSchedule"}]);
            pod["securityContext"]["runAsUser"] = USER.into();
            pod["securityContext"]["runAsGroup"] = USER.into();
            pod["initContainers"] = json!([self.owner_setter()]);
            pod["volumes"][1]["hostPath"] = json!({"path": DATA_DIR, "type": "DirectoryOrCreate"});
        } else {
            let keys = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"];
            pod["topologySpreadConstraints"] = keys.map(spread).into_iter().collect();
            pod["volumes"][1]["emptyDir"] = json!({});
        }
        if !self.node_selector.is_empty() {
            pod["nodeSelector"] = self.node_selector.iter().cloned().collect();
        }
        if self.host_network {
            pod["hostNetwork"] = true.into();
        }
        pod
    }

    fn daemon(&self) -> Value {
        let args = json!([
            "serve",
            format!("--namespace={}", self.namespace),
            format!("--register-service={NAME}"),
            "--config=/etc/berthd/config/config.yaml",
            format!("--data-dir={DATA_DIR}"),
            format!("--listen=:{}", self.port),
            "--query-listen=127.0.0.1:9440",
            format!("--drain={DRAIN_SECONDS}s"),
            "--log-level=info",
            "--log-format=json",
        ]);
        let get = |path| json!({"path": path, "port": "https", "scheme": "HTTPS"});
        let config = json!({"name": "config", "mountPath": "/etc/berthd/config", "readOnly": true});
        let mut container = self.container(NAME, args, &[config]);
        container["ports"] = json!([{"name": "https", "containerPort": self.port}]);
        container["readinessProbe"] =
            json!({"httpGet": get("/readyz"), "periodSeconds": 2, "timeoutSeconds": 2});
        container["livenessProbe"] = json!({"httpGet": get("/healthz"), "periodSeconds": 10, "timeoutSeconds": 5, "failureThreshold": 6});
        container
    }

    /// The kubelet creates a hostPath as root's.
    fn owner_setter(&self) -> Value {
        let args = json!(["own-data-dir", format!("--owner={USER}"), DATA_DIR]);
        let mut container = self.container("own-data-dir", args, &[]);
        let rights = &mut container["securityContext"];
        (rights["runAsNonRoot"], rights["runAsUser"]) = (false.into(), 0.into());
        rights["capabilities"]["add"] = json!(["CHOWN"]);
        container
    }

    fn container(&self, name: &str, args: Value, mounts: &[Value]) -> Value {
        let mounts = [mounts, &[json!({"name": "data", "mountPath": DATA_DIR})]].concat();
        json!({
            "name": name,
            "image": self.image,
            "imagePullPolicy": "IfNotPresent",
            "args": args,
            "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": mounts,
        })
    }
}

fn selector() -> Value {
    json!({"matchLabels": labels()})
}

fn spread(key: &str) -> Value {
    json!({
        "topologyKey": key,
        "maxSkew": 1,
        "whenUnsatisfiable": "ScheduleAnyway",
        "matchLabelKeys": ["pod-template-hash"],
        "labelSelector": selector(),
    })
}
