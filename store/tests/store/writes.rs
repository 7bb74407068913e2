use std::os::unix::fs::PermissionsExt;

use berthd_model::Kind;
use fastrand::Rng;
use tempfile::tempdir;

use crate::{Contents, Writing, churn, trials};

#[test]
fn a_reopened_store_holds_the_outcome_of_every_committed_change() {
    let (dir, mut random) = (tempdir().unwrap(), Rng::with_seed(1));
    let mut writing = Writing::to(dir.path());
    let expected =
        (1..40).map(|version| writing.commit(Kind::Pod, churn(&mut random, 300, 100), version)).last();
    drop(writing);
    assert_eq!(Some(Contents::of(dir.path())), expected);
}

#[test]
fn writes_without_a_commit_leave_no_trace() {
    // A second write of 10 changes is appended; after one of 2,000, a third replaces the log.
    for sizes in [&[10][..], &[2000, 10]] {
        let (dir, mut random) = (tempdir().unwrap(), Rng::with_seed(2));
        let mut writing = Writing::to(dir.path());
        let committed = writing.commit(Kind::Pod, churn(&mut random, 100, 100), 1);
        sizes.iter().for_each(|&size| writing.write(Kind::Pod, churn(&mut random, 100, size), 2));
        drop(writing);
        assert_eq!(Contents::of(dir.path()), committed);
    }
}

#[test]
fn a_kind_that_is_not_wanted_at_opening_is_dropped() {
    let dir = tempdir().unwrap();
    Writing::to(dir.path()).commit(Kind::Pod, churn(&mut Rng::with_seed(3), 10, 10), 1);
    drop(Writing::to(dir.path()));
    assert_eq!(Contents::of(dir.path()), Contents::default());
}

#[test]
fn churn_does_not_grow_the_store() {
    let (dir, mut random) = (tempdir().unwrap(), Rng::with_seed(4));
    let mut writing = Writing::to(dir.path());
    // Each round adds about 25 KiB to a store whose entries take 15 KiB.
    for version in 0..trials(200) {
        writing.write(Kind::Pod, churn(&mut random, 300, 500), version);
        writing.store.commit().unwrap();
        let size = dir.path().join("store-v1/db").metadata().unwrap().len();
        assert!(size <= 4 << 20, "{size} bytes after {version} rounds");
    }
}

#[test]
fn only_the_owner_can_enter_the_store() {
    let dir = tempdir().unwrap();
    let data = dir.path().join("data");
    drop(Writing::to(&data));
    for entry in data.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([data.clone()]) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", entry.display());
    }
}
