//! Stores that earlier builds wrote. `docs/store.md` says how to write one.

use std::path::{Path, PathBuf};

use berthd_model::{Change, Kind};
use berthd_store::FORMAT;
use tempfile::tempdir;

use crate::{Contents, Writing, copy_folder, read};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// Stores `objects.yaml` in `path`, as a copy followed by appended changes.
fn write_objects(path: &Path) -> Contents {
    let text = std::fs::read_to_string(fixtures().join("objects.yaml")).unwrap();
    let objects: Vec<serde_json::Value> = serde_saphyr::from_multiple(&text).unwrap();
    let mut writing = Writing::to(path);
    for kind in Kind::ALL {
        let changes: Vec<_> =
            objects.iter().filter(|object| object["kind"] == kind.kind()).map(|o| read(kind, o)).collect();
        let first = changes.first().unwrap_or_else(|| panic!("objects.yaml needs a {kind}")).clone();
        writing.write(kind, changes, 41);
        writing.write(kind, vec![Change::delete(kind, first.key.clone()), first], 42);
    }
    writing.store.commit().unwrap();
    writing.expected
}

#[test]
fn the_fixture_of_every_format_opens_whole() {
    let fresh = tempdir().unwrap();
    let expected = write_objects(fresh.path());
    let name = |format| format!("store-v{format}");
    if std::env::var_os("BERTHD_WRITE_FIXTURE").is_some() {
        let _ = std::fs::remove_dir_all(fixtures().join(name(FORMAT)));
        copy_folder(&fresh.path().join(name(FORMAT)), &fixtures().join(name(FORMAT)));
    }
    for format in 1..=FORMAT {
        let (dir, mut found) = (tempdir().unwrap(), Contents::default());
        copy_folder(&fixtures().join(name(format)), &dir.path().join(name(format)));
        let opened = berthd_store::DataDir::lock(dir.path()).unwrap().open(&mut found).unwrap();
        assert!(
            opened.set_aside.is_none() && found == expected,
            "format {format} no longer reads as it was written ({:?}): a record has changed, and \
             docs/store.md says what to do\nfound {found:?}\nexpected {expected:?}",
            opened.set_aside
        );
    }
}
