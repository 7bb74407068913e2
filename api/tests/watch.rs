//! `/v1/quotas?watch=true`, read from the router while the test changes the mirror.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use berthd_api::{App, Limits, query_router};
use berthd_model::records::keys;
use berthd_model::{Change, Json, Kind, Mirror, Phase, State, Time};
use berthd_policy::Config;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tower::ServiceExt;

struct Served(Arc<App>);

impl Served {
    fn new() -> Self {
        let config = Config::default();
        let mirror = Mirror::new(State::new(config.settings(), Time(0)));
        Self(App::new(mirror, config, None, Limits { watches: 2, ..Limits::default() }))
    }

    fn write(&self, kind: Kind, object: Value, exists: bool) {
        self.0.mirror().update(|state| {
            let change = Change::read(kind, &Json::from(&object), state.settings()).unwrap();
            state.apply(if exists { change } else { Change::delete(change.kind, change.key) });
        });
    }

    fn quota(&self, name: &str, team: &str, min: usize) {
        let metadata = json!({"name": name, "labels": {"team": team}});
        let spec = json!({"min": {"cpu": min}, "max": {"cpu": 1000}});
        self.write(Kind::Quota, json!({"metadata": metadata, "spec": spec}), true);
    }

    fn pod(&self, name: &str, quota: &str, cpu: usize) {
        let metadata = json!({"name": name, "labels": {keys::NAME: quota}});
        let spec = json!({"nodeName": "node", "containers": [{"resources": {"requests": {"cpu": cpu}}}]});
        self.write(Kind::Pod, json!({"metadata": metadata, "spec": spec}), true);
    }

    fn node(&self, cpu: usize) {
        let node = json!({"metadata": {"name": "node"}, "status": {"allocatable": {"cpu": cpu}}});
        self.write(Kind::Node, node, true);
    }

    fn delete(&self, kind: Kind, name: &str) {
        self.write(kind, json!({"metadata": {"name": name}}), false);
    }

    async fn get(&self, path: &str) -> (u16, Body) {
        let request = http::Request::get(path).body(Body::empty()).unwrap();
        let response = query_router(self.0.clone()).oneshot(request).await.unwrap();
        (response.status().as_u16(), response.into_body())
    }

    async fn watch(&self, filter: &str) -> Body {
        let (status, body) = self.get(&format!("/v1/quotas?watch=true&{filter}")).await;
        assert_eq!(status, 200);
        body
    }
}

async fn chunk(stream: &mut Body) -> Vec<Value> {
    let frame = tokio::time::timeout(Duration::from_secs(60), stream.frame()).await.unwrap();
    let bytes = frame.expect("the stream ended").unwrap().into_data().unwrap();
    str::from_utf8(&bytes).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The events before the next bookmark.
async fn round(stream: &mut Body) -> Vec<Value> {
    let mut events: Vec<Value> = Vec::new();
    while events.pop_if(|event| event["type"] == "BOOKMARK").is_none() {
        events.extend(chunk(stream).await);
    }
    events
}

/// The same, each as its type, name and one figure of cpu.
async fn told(stream: &mut Body, figure: &str) -> Vec<String> {
    let line = |event: &Value| {
        let parts = [&event["type"], &event["object"]["name"], &event["object"][figure]["cpu"]];
        parts.map(|part| part.as_str().unwrap_or("-")).join(" ")
    };
    round(stream).await.iter().map(line).collect()
}

#[tokio::test]
async fn it_tells_what_exists_then_what_enters_changes_in_or_leaves_the_filter() {
    let served = Served::new();
    for (name, team) in [("a", "red"), ("b", "red"), ("c", "blue"), ("d", "red"), ("e", "blue")] {
        served.quota(name, team, 1);
    }
    let mut stream = served.watch("labelSelector=team=red").await;
    assert_eq!(told(&mut stream, "min").await, ["ADDED a 1", "ADDED b 1", "ADDED d 1"]);

    (2..=9).for_each(|min| served.quota("a", "red", min));
    served.quota("b", "blue", 2);
    served.quota("c", "red", 3);
    served.delete(Kind::Quota, "d");
    served.quota("e", "blue", 4);
    assert_eq!(told(&mut stream, "min").await, ["MODIFIED a 9", "DELETED b 1", "ADDED c 3", "DELETED d 1"]);
}

#[tokio::test]
async fn a_node_alone_changes_runtime() {
    let served = Served::new();
    served.quota("a", "red", 1);
    served.pod("big", "a", 50);
    served.node(10);
    let mut stream = served.watch("namespace=default").await;
    assert_eq!(told(&mut stream, "runtime").await, ["ADDED a 10"]);
    served.node(20);
    assert_eq!(told(&mut stream, "runtime").await, ["MODIFIED a 20"]);
}

#[tokio::test]
async fn the_events_add_up_to_the_list_even_if_the_tree_changes_between_small_chunks() {
    let (served, mut random) = (Served::new(), fastrand::Rng::with_seed(7));
    (0..600).for_each(|at| served.quota(&format!("q{at}"), "red", 1));
    let mut stream = served.watch("").await;
    let mut events = chunk(&mut stream).await;
    assert!(events.len() < 400, "the first chunk has {} events", events.len());
    for _ in 0..4 {
        for _ in 0..300 {
            let (quota, pod) = (format!("q{}", random.u32(..700)), format!("p{}", random.u32(..200)));
            match random.u8(..6) {
                0 => served.delete(Kind::Quota, &quota),
                1 => served.delete(Kind::Pod, &pod),
                2 => served.node(random.usize(..2000)),
                3 => served.quota(&quota, "red", random.usize(..5)),
                _ => served.pod(&pod, &quota, random.usize(..9)),
            }
        }
        events.extend(round(&mut stream).await);
    }
    let mut known = BTreeMap::new();
    for event in &events {
        let name = event["object"]["name"].as_str().unwrap();
        let before = known.insert(name, &event["object"]);
        match event["type"].as_str().unwrap() {
            "ADDED" => assert_eq!(before, None),
            "MODIFIED" => assert_ne!(before.unwrap(), &event["object"]),
            _ => assert_eq!(Some(before.unwrap()), known.remove(name)),
        }
    }
    let list = served.get("/v1/quotas").await.1.collect().await.unwrap().to_bytes();
    let list: Value = serde_json::from_slice(&list).unwrap();
    assert!(known.into_values().eq(list["items"].as_array().unwrap()));
}

#[tokio::test]
async fn a_bookmark_tells_when_the_mirror_goes_stale_and_recurs_in_silence() {
    let served = Served::new();
    let mut stream = served.watch("namespace=none").await;
    assert_eq!(chunk(&mut stream).await, [json!({"type": "BOOKMARK", "object": {"stale": []}})]);
    served.0.mirror().update(|state| state.health_mut(Kind::Pod).phase = Phase::Retrying);
    let stale = [json!({"type": "BOOKMARK", "object": {"stale": ["pods have not been listed yet"]}})];
    assert_eq!(chunk(&mut stream).await, stale);
    assert_eq!(chunk(&mut stream).await, stale);
}

#[tokio::test]
async fn streams_are_limited_and_a_closed_one_frees_its_place() {
    let served = Served::new();
    let (first, _second) = (served.watch("").await, served.watch("").await);
    assert_eq!(served.get("/v1/quotas?watch=true").await.0, 429);
    drop(first);
    assert_eq!(served.get("/v1/quotas?watch=true").await.0, 200);
}

#[tokio::test]
async fn draining_ends_a_stream_with_the_reason() {
    let served = Served::new();
    let mut stream = served.watch("").await;
    round(&mut stream).await;
    served.0.drain();
    let last = json!({"type": "ERROR", "object": {"error": "berthd is shutting down; watch again"}});
    assert_eq!(chunk(&mut stream).await, [last]);
    assert!(stream.frame().await.is_none());
    assert_eq!(served.get("/v1/quotas?watch=true").await.0, 503);
}

#[tokio::test]
async fn pages_bad_selectors_and_other_kinds_are_refused() {
    for path in ["quotas?limit=1", "quotas?continue=a", "quotas?labelSelector=(", "pods?limit=1"] {
        assert_eq!(Served::new().get(&format!("/v1/{path}&watch=true")).await.0, 400, "{path}");
    }
}
