//! The files in `inputs/`, and reviews of other shapes and sizes made from them.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::generate::Bulk;

pub fn path(folder: &str, file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench/inputs").join(folder).join(file)
}

pub fn read(folder: &str, file: &str) -> String {
    std::fs::read_to_string(path(folder, file)).unwrap()
}

/// Reviews that ask what `review` does, no two of one shape.
pub fn varied(review: &str) -> Vec<String> {
    let vary = |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut review: Value = review.parse().unwrap();
        let object = &mut review["request"]["object"];
        if rng.bool() {
            object["metadata"].as_object_mut().unwrap().remove("managedFields");
        }
        (0..rng.u32(..12)).for_each(|_| _ = grow(object, &mut rng));
        review.to_string()
    };
    (0..64).map(vary).collect()
}

/// `review`, grown to `bytes` or a little more.
pub fn grown(review: &str, bytes: usize) -> String {
    let (mut length, mut rng) = (review.len(), Rng::with_seed(0));
    let mut review: Value = review.parse().unwrap();
    while length < bytes {
        length += grow(&mut review["request"]["object"], &mut rng);
    }
    review.to_string()
}

/// Adds a label, an annotation or a container, and returns about how many bytes that was.
fn grow(object: &mut Value, rng: &mut Rng) -> usize {
    let name = format!("extra-{:08x}", rng.u32(..));
    let containers = match object["kind"].as_str() {
        Some("Pod") => "/spec/containers",
        _ => "/spec/template/spec/containers",
    };
    if let Some(Value::Array(containers)) = object.pointer_mut(containers).filter(|_| rng.u32(..3) == 0) {
        let variables = 0..rng.u32(..20);
        let env = Value::from_iter(
            variables.map(|at| json!({"name": format!("SETTING_{at}"), "value": word(rng, 60)})),
        );
        let requests = json!({"cpu": format!("{}m", rng.u32(1..400) * 10), "memory": format!("{}Mi", rng.u32(16..4096))});
        let resources = json!({"requests": requests, "limits": rng.bool().then_some(&requests)});
        let container = json!({"name": name, "image": "registry.example.com/sidecar:1", "env": env, "resources": resources});
        let bytes = container.to_string().len();
        containers.push(container);
        return bytes;
    }
    let (map, value) = match rng.u32(..3) {
        0 => ("labels", word(rng, 40)),
        1 => ("annotations", word(rng, 400)),
        _ => ("annotations", json!({"note": word(rng, 200), "by": ["é", "\n"]}).to_string()),
    };
    let (key, value) = (format!("example.com/{name}"), Value::from(value));
    let bytes = key.len() + value.to_string().len() + 4;
    object["metadata"][map][key] = value;
    bytes
}

fn word(rng: &mut Rng, longest: usize) -> String {
    (0..rng.usize(1..longest)).map(|_| rng.alphanumeric()).collect()
}

/// What makes a generated pod as heavy as the colocation review's is once it runs.
pub fn bulk() -> Bulk {
    let review: Value = read("colocation", "review.json").parse().unwrap();
    let pod = &review["request"]["object"];
    let members = |from: &Value, except: &[&str]| -> String {
        let wanted = from.as_object().unwrap().iter().filter(|(key, _)| !except.contains(&key.as_str()));
        wanted.map(|(key, value)| format!(r#","{key}":{value}"#)).collect()
    };
    let time = "2020-01-01T00:00:00Z";
    let conditions = ["PodScheduled", "Initialized", "ContainersReady", "Ready"].map(
        |name| json!({"type": name, "status": "True", "lastProbeTime": null, "lastTransitionTime": time}),
    );
    let container = json!({
        "name": "main", "ready": true, "restartCount": 0, "state": {"running": {"startedAt": time}},
        "imageID": format!("registry.example.com/service@sha256:{:064}", 0), "containerID": format!("containerd://{:064}", 0),
    });
    Bulk {
        metadata: members(&pod["metadata"], &["namespace", "labels"]),
        spec: members(&pod["spec"], &["containers"]),
        container: members(&pod["spec"]["containers"][0], &["name", "image", "resources"]),
        status: members(
            &json!({"conditions": conditions, "containerStatuses": [container], "startTime": time}),
            &[],
        ),
    }
}
