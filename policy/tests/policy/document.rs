//! The document against a naive model: a `serde_json::Value` that gets the same edits.

use berthd_model::Json;
use berthd_policy::Rule;
use berthd_policy::document::{Document, Path};
use berthd_policy::policies::colocation::rules::{self, LABELS, PATCH, SCHEDULER};
use fastrand::Rng;
use serde_json::{Value, json};

const ROUNDS: u64 = 1_000;
const KEYS: [&str; 4] = ["a", "b", "c/d", "~e"];

/// A place, as the document and as a JSON Pointer name it.
#[derive(Clone)]
struct Place {
    path: Path<'static>,
    pointer: String,
    depth: usize,
}

impl Place {
    const ROOT: Self = Self { path: Path::ROOT, pointer: String::new(), depth: 0 };

    fn key(&self, key: &'static str) -> Self {
        let pointer = format!("{}/{}", self.pointer, key.replace('~', "~0").replace('/', "~1"));
        Self { path: self.path.key(key), pointer, depth: self.depth + 1 }
    }

    fn index(&self, index: usize) -> Self {
        Self {
            path: self.path.index(index),
            pointer: format!("{}/{index}", self.pointer),
            depth: self.depth + 1,
        }
    }

    /// Every place in `value` that leaves a path room to go deeper.
    fn all(&self, value: &Value) -> Vec<Self> {
        let members = KEYS.into_iter().filter_map(|key| Some((self.key(key), value.get(key)?)));
        let items =
            value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (self.index(at), item));
        let below =
            members.chain(items).filter(|_| self.depth < 6).flat_map(|(place, value)| place.all(value));
        std::iter::once(self.clone()).chain(below).collect()
    }
}

/// A value whose strings are unique, and start with `author`.
fn value(rng: &mut Rng, author: &str, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 10 }) {
        0 => Value::Null,
        1..4 => format!("{author} {}", rng.u64(..)).into(),
        4..7 => (0..rng.usize(..5)).map(|_| value(rng, author, depth - 1)).collect(),
        _ => object(rng, author, depth - 1),
    }
}

fn object(rng: &mut Rng, author: &str, depth: u32) -> Value {
    let keys: Vec<_> = KEYS.into_iter().filter(|_| rng.u8(..3) > 0).collect();
    keys.into_iter().map(|key| (key, value(rng, author, depth))).collect()
}

fn leak(value: Value) -> Json<'static> {
    Json::parse(value.to_string().leak()).unwrap()
}

fn apply(target: &mut Value, patch: Value) {
    json_patch::patch(target, &serde_json::from_value::<json_patch::Patch>(patch).unwrap()).unwrap();
}

fn patch_of(doc: &Document<'_>) -> Value {
    let (patch, _) = doc.patch();
    if patch.is_empty() { json!([]) } else { serde_json::from_slice(&patch).unwrap() }
}

/// Makes one random edit as `rule`, and checks that the document shows it. Tells whether it moved elements.
fn edit(rng: &mut Rng, doc: &mut Document<'static>, rule: Rule) -> bool {
    let mut model = doc.root().to_value();
    let place = rng.choice(Place::ROOT.all(&model)).unwrap();
    let (new, key) = (value(rng, rule.id, 2), rng.choice(KEYS).unwrap());
    let node = model.pointer_mut(&place.pointer).unwrap();
    let mut moved = false;
    doc.by(rule);
    match (rng.u8(..7), node.as_array_mut()) {
        (0, _) if place.depth > 0 => {
            doc.remove(place.path);
            apply(&mut model, json!([{"op": "remove", "path": place.pointer}]));
        }
        (1, _) if place.depth > 0 => {
            doc.set(place.path, leak(new.clone()));
            *node = new;
        }
        (2 | 3, Some(items)) => {
            let at = rng.usize(..=items.len());
            doc.insert(place.path, at, leak(new.clone()));
            items.insert(at, new);
        }
        (4, Some(items)) if !items.is_empty() => {
            let gone = rng.choice(items.iter()).unwrap().clone();
            doc.retain(place.path, |item| item.to_value() != gone);
            items.retain(|item| *item != gone);
        }
        (5, Some(items)) => {
            doc.set(place.path, Json::array(doc.get(place.path).items().iter().rev().cloned()));
            items.reverse();
            moved = true;
        }
        (_, Some(items)) => {
            doc.set(place.path.index(items.len()).key(key), leak(new.clone()));
            items.push(json!({key: new}));
        }
        (choice, None) => {
            if !node.is_object() {
                *node = json!({});
            }
            if node.get(key).is_some() {
                doc.set(place.path.key(key), leak(new.clone()));
                node[key] = new;
            } else if choice % 2 == 0 {
                doc.set(place.path.key(key).key("a"), leak(new.clone()));
                node[key] = json!({"a": new});
            } else {
                doc.push(place.path.key(key), leak(new.clone()));
                node[key] = json!([new]);
            }
        }
    }
    // The document also drops the containers that it had created for something that is now gone.
    assert_eq!(solid(&doc.root().to_value()), solid(&model));
    moved
}

/// The value without whatever holds no string.
fn solid(value: &Value) -> Option<Value> {
    let value: Value = match value {
        Value::Array(items) => items.iter().filter_map(solid).collect(),
        Value::Object(members) => {
            members.iter().filter_map(|(key, value)| Some((key, solid(value)?))).collect()
        }
        other => other.clone(),
    };
    (![json!(null), json!([]), json!({})].contains(&value)).then_some(value)
}

/// An original, the document after some edits by a rule each, and whether one of them moved elements.
fn edited(seed: u64) -> (Value, Document<'static>, bool) {
    let rng = &mut Rng::with_seed(seed);
    let mut original = object(rng, "original", 3);
    let (mut doc, mut moved) = (Document::new(&leak(original.clone())), false);
    for rule in &rules::ALL[..rng.usize(1..12)] {
        if rng.u8(..30) == 0 && !moved {
            (original, doc) = (doc.root().to_value(), doc.restarted());
        }
        moved |= edit(rng, &mut doc, *rule);
    }
    (original, doc, moved)
}

#[test]
fn the_patch_turns_the_original_into_the_edited_object() {
    for seed in 0..ROUNDS {
        let (mut object, doc, _) = edited(seed);
        apply(&mut object, patch_of(&doc));
        assert_eq!(object, doc.root().to_value(), "seed {seed}");
    }
}

#[test]
fn every_written_value_is_attributed_to_the_rule_that_wrote_it() {
    for seed in 0..ROUNDS {
        let (original, doc, moved) = edited(seed);
        let edits = doc.edits();
        for operation in patch_of(&doc).as_array().unwrap() {
            let path = operation["path"].as_str().unwrap();
            assert!(
                edits.iter().any(|edit| edit.path.starts_with(path)),
                "seed {seed}: nobody made {operation}"
            );
        }
        // A moved element is written again by whoever moved it.
        if moved {
            continue;
        }
        let (original, result) = (original.to_string(), doc.root().to_value());
        for Place { pointer, .. } in Place::ROOT.all(&result) {
            let Some(text) =
                result.pointer(&pointer).unwrap().as_str().filter(|text| !original.contains(text))
            else {
                continue;
            };
            let holders = edits.iter().filter(|edit| edit.new.to_string().contains(text));
            let author = holders.max_by_key(|edit| edit.path.len()).map(|edit| edit.author.rule.id);
            assert_eq!(author, text.split(' ').next(), "seed {seed}, at {pointer}");
        }
    }
}

#[test]
fn every_removal_is_attributed_to_the_rule_that_made_it() {
    for seed in 0..ROUNDS {
        let rng = &mut Rng::with_seed(seed);
        let mut doc = Document::new(&leak(object(rng, "original", 3)));
        let mut removals = Vec::new();
        for rule in &rules::ALL[..6] {
            let model = doc.root().to_value();
            let leaf = |place: Place| Some((model.pointer(&place.pointer)?.as_str()?.to_owned(), place));
            let leaves: Vec<_> = Place::ROOT.all(&model).into_iter().filter_map(leaf).collect();
            if let Some((text, place)) = rng.choice(leaves) {
                doc.by(*rule).remove(place.path);
                removals.push((*rule, text));
            }
        }
        let mut reported: Vec<_> =
            doc.edits().iter().map(|edit| (edit.author.rule, edit.old.str().to_owned())).collect();
        reported.sort();
        removals.sort();
        assert_eq!(reported, removals, "seed {seed}");
    }
}

#[test]
fn restoring_the_original_gives_no_patch() {
    for seed in 0..ROUNDS {
        let (original, mut doc, _) = edited(seed);
        doc.by(PATCH).set(Path::ROOT, leak(original));
        assert_eq!(doc.patch(), Default::default(), "seed {seed}");
    }
}

#[test]
fn containers_go_with_the_last_value_that_they_were_created_for() {
    for original in [json!({}), json!({"spec": null}), json!({"spec": {}}), json!({"spec": {"list": []}})] {
        let mut doc = Document::new(&leak(original.clone()));
        let (list, member) = (Path::SPEC.key("list"), Path::SPEC.key("map").key("key"));
        doc.by(LABELS).push(list, "first");
        doc.set(list.index(1).key("key"), "second");
        doc.set(member, "third");
        doc.by(PATCH).remove(list.index(1).key("key"));
        doc.retain(list, |_| false);
        doc.remove(member);
        assert_eq!(doc.root().to_value(), original);
        assert_eq!(doc.patch(), Default::default());
    }
}

#[test]
fn an_empty_object_that_was_asked_for_stays() {
    let mut doc = Document::new(&leak(json!({})));
    doc.by(LABELS).set(Path::SPEC.key("medium"), "Memory");
    doc.by(PATCH).set(Path::SPEC, leak(json!({})));
    assert_eq!(patch_of(&doc), json!([{"op": "add", "path": "/spec", "value": {}}]));
}

#[test]
fn an_edit_names_the_rules_that_it_overwrote() {
    let mut doc = Document::new(&leak(json!({"spec": "old"})));
    for rule in [LABELS, SCHEDULER, PATCH] {
        doc.by(rule).set(Path::SPEC, rule.id);
    }
    let [edit] = &doc.edits()[..] else { panic!("one edit") };
    assert_eq!((edit.author.rule, edit.old.str()), (PATCH, "old"));
    assert_eq!(edit.overwrote.iter().map(|author| author.rule).collect::<Vec<_>>(), [SCHEDULER, LABELS]);
}
