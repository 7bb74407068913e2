//! Seeds, and a cluster of plain objects that is kept beside the [`State`] under test.

use std::collections::BTreeMap;

use berthd_model::{Change, Json, Key, Kind, Settings, State, Time};
use fastrand::Rng;
use serde_json::Value;

/// Where each test's clock starts.
pub const START: Time = Time(1_800_000_000);

/// Runs `case` once a seed, and names the seed that fails. `BERTHD_SOAK=N` runs N times as many.
pub fn for_seeds(count: u64, case: impl Fn(&mut Rng)) {
    let soak =
        std::env::var("BERTHD_SOAK").map_or(1, |factor| factor.parse().expect("BERTHD_SOAK is a number"));
    for seed in 0..count * soak {
        let run = std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed} fails");
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

pub fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

/// A timestamp so many seconds after [`START`].
pub fn at(seconds: i64) -> String {
    START.plus(seconds).to_string()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

pub fn seconds(timestamp: &Value) -> Option<i64> {
    timestamp.as_str().map(|text| text.parse::<Time>().unwrap().0)
}

/// The change that writes `object`, read from its text as a watch event's is.
pub fn change(kind: Kind, object: &Value, settings: &Settings) -> Change {
    Change::read(kind, &Json::parse(&object.to_string()).unwrap(), settings).unwrap()
}

/// The objects as the API server would hold them, and the state that followed their events.
#[derive(Clone)]
pub struct Cluster {
    objects: BTreeMap<(Kind, Key), Value>,
    pub state: State,
}

impl Cluster {
    pub fn new(settings: Settings) -> Self {
        Self { objects: BTreeMap::new(), state: State::new(settings, START) }
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(move |((of, _), _)| *of == kind).map(|(_, object)| object)
    }

    pub fn any(&self, kind: Kind, rng: &mut Rng) -> Option<Value> {
        rng.choice(self.all(kind).collect::<Vec<_>>()).cloned()
    }

    pub fn put(&mut self, kind: Kind, object: Value) {
        let change = change(kind, &object, self.state.settings());
        self.objects.insert((kind, change.key.clone()), object);
        self.state.apply(change);
    }

    pub fn delete(&mut self, kind: Kind, object: &Value) {
        let key = Key::new(namespace(object), name(object));
        self.objects.remove(&(kind, key.clone()));
        self.state.apply(Change::delete(kind, key));
    }

    /// Mostly writes `object`, and sometimes deletes one of its kind instead.
    pub fn churn(&mut self, rng: &mut Rng, kind: Kind, object: Value) {
        match self.any(kind, rng).filter(|_| one_in(rng, 5)) {
            Some(victim) => self.delete(kind, &victim),
            None => self.put(kind, object),
        }
    }

    pub fn wait(&mut self, seconds: i64) {
        self.state.advance(self.state.now().plus(seconds));
    }

    /// Deletes every object in a random order, and checks that not even a private field remembers them.
    pub fn assert_empties(mut self, rng: &mut Rng) {
        let mut objects: Vec<_> = self.objects.clone().into_iter().collect();
        rng.shuffle(&mut objects);
        objects.iter().for_each(|((kind, _), object)| self.delete(*kind, object));
        // Sorted, since hash maps print in any order.
        let dump = |state: &State| {
            let mut lines: Vec<String> = format!("{state:#?}").lines().map(str::to_owned).collect();
            lines.sort_unstable();
            lines
        };
        let fresh = State::new(self.state.settings().clone(), self.state.now());
        assert!(dump(&self.state) == dump(&fresh), "something is left in {:#?}", self.state);
    }
}
