//! The store, through its public interface.

mod fixtures;
mod recovery;
mod writes;

use std::collections::BTreeMap;
use std::path::Path;

use berthd_model::{Change, Entry, Json, Key, Kind, Settings, State, Time};
use berthd_store::{Checkpoint, DataDir, Loader, Store};

/// What a store holds.
#[derive(Clone, Debug, Default, PartialEq)]
struct Contents {
    checkpoints: BTreeMap<Kind, Checkpoint>,
    entries: BTreeMap<(Kind, Key), Entry>,
}

impl Loader for Contents {
    fn wants(&mut self, kind: Kind, checkpoint: &Checkpoint) -> bool {
        self.checkpoints.insert(kind, checkpoint.clone());
        true
    }

    fn load(&mut self, changes: Vec<Change>) {
        for Change { kind, key, entry } in changes {
            match entry {
                Some(entry) => self.entries.insert((kind, key), entry),
                None => self.entries.remove(&(kind, key)),
            };
        }
    }
}

impl Contents {
    /// What the store in `path`, which must be sound, holds.
    #[track_caller]
    fn of(path: &Path) -> Self {
        let mut contents = Self::default();
        assert_eq!(DataDir::lock(path).unwrap().open(&mut contents).unwrap().set_aside, None);
        contents
    }
}

/// A store that is written as the daemon writes it, and what it should then hold.
struct Writing {
    store: Store,
    state: State,
    expected: Contents,
    _dir: DataDir,
}

impl Writing {
    fn to(path: &Path) -> Self {
        let dir = DataDir::lock(path).unwrap();
        let store = dir.open(&mut ()).unwrap().store;
        Self {
            store,
            state: State::new(Settings::default(), Time(0)),
            expected: Contents::default(),
            _dir: dir,
        }
    }

    fn write(&mut self, kind: Kind, changes: Vec<Change>, version: u64) {
        let checkpoint = Checkpoint {
            cluster: Some("a-cluster".into()),
            projection: String::new(),
            version,
            resume: version + 1,
            contact: Time(1_800_000_000),
        };
        changes.iter().for_each(|change| _ = self.state.apply(change.clone()));
        self.expected.wants(kind, &checkpoint);
        self.expected.load(changes.clone());
        if self.store.can_append(kind, self.state.tables().len(kind)) {
            self.store.append(kind, changes, checkpoint).unwrap();
        } else {
            self.store.replace(kind, &self.state, checkpoint).unwrap();
        }
    }

    fn commit(&mut self, kind: Kind, changes: Vec<Change>, version: u64) -> Contents {
        self.write(kind, changes, version);
        self.store.commit().unwrap();
        self.expected.clone()
    }
}

/// Writes and deletions among `population` pods.
fn churn(random: &mut fastrand::Rng, population: usize, changes: usize) -> Vec<Change> {
    let change = |_| {
        let name = format!("pod-{}", random.usize(..population));
        if random.u8(..4) == 0 {
            return Change::delete(Kind::Pod, Key::new("team", &name));
        }
        let pod = serde_json::json!({
            "metadata": {"namespace": "team", "name": name, "labels": {"app": "web"}},
            "spec": {"containers": [{"resources": {"requests": {"cpu": random.u8(1..).to_string()}}}]},
        });
        read(Kind::Pod, &pod)
    };
    (0..changes).map(change).collect()
}

fn read(kind: Kind, object: &serde_json::Value) -> Change {
    Change::read(kind, &Json::parse(&object.to_string()).unwrap(), &Settings::default()).unwrap()
}

fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            std::fs::copy(entry.path(), target).unwrap();
        }
    }
}

/// How often to repeat a trial: `BERTHD_TEST_TRIALS`, for a long soak, or `usual`.
fn trials(usual: u64) -> u64 {
    std::env::var("BERTHD_TEST_TRIALS").map_or(usual, |count| count.parse().unwrap())
}
