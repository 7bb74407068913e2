//! Rotations, on a clock of our own, and the operator's files.

use berthd_model::Time;

use super::issue::{DAY, Issue};
use super::keyring::{Step, VOUCHED_SECONDS};
use super::{Files, Keyring, Wish};
use crate::tls::TlsArgs;
use crate::writer::now;

const START: Time = Time(1_800_000_000);

fn wish(hosts: &[&str], authorities: &[&str]) -> Wish {
    Wish {
        hosts: hosts.iter().copied().map(String::from).collect(),
        authorities: authorities.iter().copied().map(String::from).collect(),
        overlap_seconds: 600,
    }
}

/// Takes every step that is due, given the bundle that the API server has.
fn settle(keyring: &mut Keyring, wish: &Wish, trusted: &str, now: Time) -> Vec<Step> {
    let step = || {
        let step = keyring.due(wish, "", keyring.bundle() == trusted, now)?;
        keyring.take(step, wish, "", now).unwrap();
        Some(step)
    };
    std::iter::from_fn(step).take(10).collect()
}

#[test]
fn a_new_ca_is_trusted_an_overlap_before_it_is_served_and_the_old_one_an_overlap_after() {
    let wish = wish(&["berthd.test"], &[]);
    let mut keyring = Keyring::new(&wish, "", START).unwrap();
    let served = |keyring: &Keyring| keyring.certificate(&wish.hosts).unwrap().ca.clone();
    let (old, old_path) = (keyring.bundle(), keyring.path().to_owned());
    assert_eq!(settle(&mut keyring, &wish, &old, START.plus(239 * DAY)), []);
    assert_eq!(settle(&mut keyring, &wish, &old, START.plus(240 * DAY)), [Step::Prepare]);

    let (both, told) = (keyring.bundle(), START.plus(300 * DAY));
    assert_eq!(settle(&mut keyring, &wish, &old, told), [], "the API server has not been told");
    assert_eq!(settle(&mut keyring, &wish, &both, told), [Step::Schedule]);
    assert_eq!(settle(&mut keyring, &wish, &both, told.plus(600)), []);
    assert_eq!((served(&keyring), keyring.path()), (old.clone(), &*old_path));

    assert_eq!(settle(&mut keyring, &wish, &both, told.plus(601)), [Step::Promote]);
    let new = served(&keyring);
    assert!(new != old && both.contains(&new) && keyring.bundle().contains(&old));
    assert!(keyring.path() != old_path && keyring.paths().any(|path| path == old_path));

    assert_eq!(settle(&mut keyring, &wish, &both, told.plus(1202)), [Step::Retire]);
    assert_eq!((keyring.bundle(), keyring.paths().count()), (new, 1));
}

#[test]
fn an_expired_certificate_is_replaced_at_once() {
    let wish = wish(&["berthd.test"], &[]);
    let mut keyring = Keyring::new(&wish, "", START).unwrap();
    let old = keyring.bundle();
    assert_eq!(settle(&mut keyring, &wish, &old, START.plus(400 * DAY)), [Step::Replace]);
    assert!(keyring.is_sound() && !keyring.bundle().contains(&old));
}

#[test]
fn replicas_with_different_names_and_certificates_agree_after_one_round() {
    let wishes = [wish(&[], &["theirs"]), wish(&["old.test"], &[]), wish(&["new.test"], &[])];
    let mut keyring = Keyring::new(&wishes[0], "", START).unwrap();
    let mut round = || wishes.iter().flat_map(|wish| settle(&mut keyring, wish, "", START)).count();
    assert_eq!([round(), round()], [3, 0]);
    assert_eq!(wishes.map(|wish| keyring.certificate(&wish.hosts).is_some()), [false, true, true]);
}

#[test]
fn an_operators_ca_stays_for_as_long_as_some_replica_uses_it() {
    let (old, new) = (wish(&[], &["old"]), wish(&[], &["new"]));
    let mut keyring = Keyring::new(&old, "", START).unwrap();
    for minute in 0..300 {
        for wish in [&old, &new] {
            settle(&mut keyring, wish, "", START.plus(minute * 60));
        }
        assert_eq!(keyring.bundle(), "newold");
    }
    settle(&mut keyring, &new, "", START.plus(300 * 60 + VOUCHED_SECONDS));
    assert_eq!(keyring.bundle(), "new");
}

#[test]
fn files_give_the_ca_that_signed_them_and_never_a_key() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, other] =
        [(); 2].map(|()| Issue::new(["berthd.test".into()].into(), now()).unwrap().pems.unwrap());
    let file = |name: &str, text: &str| {
        Some(folder.path().join(name)).inspect(|path| std::fs::write(path, text).unwrap())
    };
    let both = file("both.pem", &format!("{}{}", ours.key, ours.certificate));
    let load = |tls_ca| {
        Files::load(TlsArgs { tls_cert: both.clone(), tls_key: both.clone(), tls_ca, client_ca: None })
    };

    assert_eq!(load(None).unwrap().authority().unwrap(), ours.certificate);
    assert_eq!(load(file("ours.pem", &ours.ca)).unwrap().authority().unwrap(), ours.ca);
    let refusal = load(file("other.pem", &other.ca)).err().unwrap().to_string();
    assert!(refusal.contains("both.pem is not signed by a CA in"), "{refusal}");
}
