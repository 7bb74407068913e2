use super::*;

/// A database of one file a pair, which fails for good after a number of file operations.
struct Files {
    operations_left: usize,
}

impl Files {
    fn sound() -> Self {
        Self { operations_left: usize::MAX }
    }

    fn spend(&mut self) -> io::Result<()> {
        self.operations_left = self.operations_left.checked_sub(1).ok_or(io::ErrorKind::Interrupted)?;
        Ok(())
    }
}

impl Database for Files {
    fn read(&mut self, folder: &Path) -> io::Result<Pairs> {
        let mut pairs = Pairs::new();
        for entry in fs::read_dir(folder)? {
            self.spend()?;
            let entry = entry?;
            pairs.insert(entry.file_name().into_encoded_bytes(), fs::read(entry.path())?);
        }
        Ok(pairs)
    }

    fn write(&mut self, folder: &Path, pairs: Pairs) -> io::Result<()> {
        fs::create_dir(folder)?;
        for (key, value) in pairs {
            self.spend()?;
            fs::write(folder.join(String::from_utf8(key).unwrap()), value)?;
        }
        Ok(())
    }
}

fn append<const DIGIT: u8>(mut pairs: Pairs) -> Result<Pairs, String> {
    pairs.values_mut().for_each(|value| value.push(DIGIT));
    Ok(pairs)
}

const TWO_STEPS: &[Step] = &[append::<b'2'>, append::<b'3'>];

fn pairs(value: &str) -> Pairs {
    ["a", "b", "c"].into_iter().map(|key| (key.into(), value.into())).collect()
}

fn data_dir_with(stores: &[(u32, &str)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for &(format, value) in stores {
        Files::sound().write(&folder(dir.path(), format), pairs(value)).unwrap();
    }
    dir
}

#[track_caller]
fn assert_holds_only(dir: &Path, format: u32, value: &str) {
    assert_eq!(Files::sound().read(&folder(dir, format)).unwrap(), pairs(value));
    assert_eq!(fs::read_dir(dir).unwrap().count(), 1);
}

#[test]
fn each_older_format_goes_through_the_later_steps_in_order() {
    for (format, value) in [(1, "1"), (2, "12"), (3, "123")] {
        let dir = data_dir_with(&[(format, value)]);
        upgrade(dir.path(), TWO_STEPS, &mut Files::sound()).unwrap();
        assert_holds_only(dir.path(), 3, "123");
    }
}

#[test]
fn an_upgrade_that_stops_at_any_point_is_finished_by_the_next() {
    for operations_left in 0..12 {
        let dir = data_dir_with(&[(1, "1")]);
        upgrade(dir.path(), TWO_STEPS, &mut Files { operations_left }).unwrap_err();
        upgrade(dir.path(), TWO_STEPS, &mut Files::sound()).unwrap();
        assert_holds_only(dir.path(), 3, "123");
    }
}

#[test]
fn an_old_store_that_outlived_its_upgrade_is_not_upgraded_again() {
    let dir = data_dir_with(&[(1, "half removed"), (2, "12")]);
    upgrade(dir.path(), TWO_STEPS, &mut Files::sound()).unwrap();
    assert_holds_only(dir.path(), 3, "123");
}

#[test]
fn a_step_that_fails_leaves_its_input_alone() {
    let dir = data_dir_with(&[(1, "1")]);
    let error = upgrade(dir.path(), &[|_| Err("no such field".into())], &mut Files::sound()).unwrap_err();
    assert!(error.to_string().ends_with("store-v1: no such field"), "{error}");
    assert_holds_only(dir.path(), 1, "1");
}

#[test]
fn a_newer_format_is_neither_read_nor_changed() {
    let dir = data_dir_with(&[(4, "1234")]);
    let error = upgrade(dir.path(), TWO_STEPS, &mut Files { operations_left: 0 }).unwrap_err();
    std::assert_matches!(error, Error::Newer { found: 4, known: 3, .. });
    assert_holds_only(dir.path(), 4, "1234");
}
