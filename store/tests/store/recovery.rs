use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use berthd_model::Kind;
use berthd_store::{DataDir, Error, Loader};
use fastrand::Rng;
use tempfile::tempdir;

use crate::{Contents, Writing, churn, copy_folder, trials};

#[test]
fn a_damaged_store_is_set_aside_unless_it_still_holds_exactly_one_of_its_commits() {
    let (original, mut random) = (tempdir().unwrap(), Rng::with_seed(5));
    let mut writing = Writing::to(original.path());
    // Damage to the end of sled's log looks like a crash before those writes, and is as harmless.
    let mut commits = vec![Contents::default()];
    commits.extend((1..8).map(|version| writing.commit(Kind::Pod, churn(&mut random, 1000, 600), version)));
    drop(writing);

    let mut set_aside = 0;
    for seed in 0..trials(30) {
        let (dir, mut random) = (tempdir().unwrap(), Rng::with_seed(seed));
        copy_folder(original.path(), dir.path());
        let file = dir.path().join("store-v1").join(if seed % 10 == 9 { "conf" } else { "db" });
        let mut bytes = fs::read(&file).unwrap();
        let used = bytes.iter().rposition(|&byte| byte != 0).unwrap();
        let at = random.usize(..used) >> random.choice([0, 0, 8]).unwrap();
        match seed % 4 {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << random.u8(..8),
            2 => bytes[at..used.min(at + 4096)].fill(0),
            _ => random.fill(&mut bytes[at..used.min(at + 4096)]),
        }
        fs::write(&file, bytes).unwrap();

        let mut found = Contents::default();
        let opened = DataDir::lock(dir.path()).unwrap().open(&mut found).unwrap();
        if opened.set_aside.is_some() {
            set_aside += 1;
            assert!(dir.path().join("damaged").is_dir(), "seed {seed}");
            assert_eq!(opened.store.checkpoint(Kind::Pod), None, "seed {seed}");
        } else {
            assert!(commits.contains(&found), "seed {seed} loaded what was never committed");
        }
        drop(opened);
        let rewritten = Writing::to(dir.path()).commit(Kind::Pod, churn(&mut random, 10, 10), 9);
        assert_eq!(Contents::of(dir.path()), rewritten, "seed {seed}");
    }
    assert!(set_aside > 0);
}

#[test]
fn a_record_that_changed_behind_a_sound_sled_is_caught() {
    let tampers: [fn(&sled::Db, sled::IVec, sled::IVec); 3] = [
        |db, key, _| _ = db.remove(key),
        |db, key, value| _ = db.insert(key, [&[value[0] ^ 1], &value[1..]].concat()),
        |db, key, _| _ = db.insert(key, db.last().unwrap().unwrap().1),
    ];
    for tamper in tampers {
        let dir = tempdir().unwrap();
        Writing::to(dir.path()).commit(Kind::Pod, churn(&mut Rng::with_seed(6), 500, 500), 1);
        // A copy, because sled releases its lock a moment after it is dropped.
        let copy = tempdir().unwrap();
        copy_folder(dir.path(), copy.path());
        let db = sled::open(copy.path().join("store-v1")).unwrap();
        let (key, value) = db.scan_prefix("log").next().unwrap().unwrap();
        tamper(&db, key, value);
        drop(db);
        assert!(
            DataDir::lock(copy.path()).unwrap().open(&mut Contents::default()).unwrap().set_aside.is_some()
        );
    }
}

#[test]
fn a_store_that_keeps_ending_the_process_is_set_aside() {
    struct Fatal<'a>(&'a std::path::Path, &'a std::path::Path);
    impl Loader for Fatal<'_> {
        /// Keeps the lock file as a process that died here would leave it.
        fn wants(&mut self, _: Kind, _: &berthd_store::Checkpoint) -> bool {
            fs::copy(self.0, self.1).is_ok()
        }

        fn load(&mut self, _: Vec<berthd_model::Change>) {}
    }
    let dir = tempdir().unwrap();
    Writing::to(dir.path()).commit(Kind::Pod, churn(&mut Rng::with_seed(7), 10, 10), 1);
    let (lock, at_death) = (dir.path().join("lock"), dir.path().join("at-death"));
    let starts = (1..10).find(|_| {
        let opened = DataDir::lock(dir.path()).unwrap().open(&mut Fatal(&lock, &at_death)).unwrap();
        fs::copy(&at_death, &lock).unwrap();
        opened.set_aside.is_some()
    });
    assert_eq!(starts, Some(6));
}

#[test]
fn a_held_store_is_refused_until_it_is_released() {
    let dir = tempdir().unwrap();
    let mut holder = Writing::to(dir.path());
    assert!(matches!(DataDir::lock(dir.path()), Err(Error::Locked(_))));
    let expected = holder.commit(Kind::Pod, churn(&mut Rng::with_seed(8), 10, 10), 1);
    drop(holder);
    assert_eq!(Contents::of(dir.path()), expected);
}

#[test]
fn a_newer_format_is_left_as_it_is() {
    let dir = tempdir().unwrap();
    let newer = dir.path().join("store-v99");
    fs::create_dir(&newer).unwrap();
    fs::write(newer.join("db"), "from the future").unwrap();
    let error = DataDir::lock(dir.path()).unwrap().open(&mut ()).err().unwrap();
    assert!(error.to_string().contains("has format 99"), "{error}");
    assert_eq!(fs::read_to_string(newer.join("db")).unwrap(), "from the future");
    assert_eq!(newer.read_dir().unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn a_store_on_a_full_disk_is_not_opened_and_is_whole_afterwards() {
    let dir = tempdir().unwrap();
    let expected = Writing::to(dir.path()).commit(Kind::Pod, churn(&mut Rng::with_seed(9), 10, 10), 1);
    // The check for room is the first write, and this is where it goes.
    std::os::unix::fs::symlink("/dev/full", dir.path().join("probe")).unwrap();
    let error = DataDir::lock(dir.path()).unwrap().open(&mut ()).err().unwrap();
    assert!(error.to_string().contains("No space left"), "{error}");
    assert_eq!(Contents::of(dir.path()), expected);
}

#[test]
fn a_kill_at_any_moment_loses_no_commit_and_shows_no_half_of_one() {
    const CHILD: &str = "BERTHD_TEST_WRITE_TO";
    let changes = |version| churn(&mut Rng::with_seed(version), 200, 300);
    if let Some(path) = std::env::var_os(CHILD) {
        let mut writing = Writing::to(path.as_ref());
        for version in 1..1000 {
            writing.commit(Kind::Pod, changes(version), version);
            eprintln!("committed");
        }
        return;
    }
    for seed in 0..trials(4) {
        let (dir, mut random) = (tempdir().unwrap(), Rng::with_seed(seed));
        // The writer is this very test, in a process of its own.
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["a_kill_at_any_moment", "--nocapture"])
            .env(CHILD, dir.path())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let committed = lines.by_ref().take(random.usize(1..10)).count() as u64;
        std::thread::sleep(Duration::from_micros(random.u64(..30_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        let committed = committed + lines.count() as u64;

        let found = Contents::of(dir.path());
        let version = found.checkpoints[&Kind::Pod].version;
        assert!(version >= committed, "seed {seed}: commit {committed} was lost");
        let mut expected = Contents::default();
        (1..=version).for_each(|version| expected.load(changes(version)));
        assert_eq!(found.entries, expected.entries, "seed {seed}");
    }
}
