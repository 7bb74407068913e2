//! Places in a document.

/// The deepest place that a policy names: a node affinity expression in a workload's template.
const DEEPEST: usize = 10;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// The way from a document's root to a value, which need not exist. It borrows nothing from the
/// document, so a policy can hold several while it edits.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    steps: [Step<'a>; DEEPEST],
    len: usize,
}

impl<'a> Path<'a> {
    pub const ROOT: Self = Self { steps: [Step::Index(0); DEEPEST], len: 0 };
    pub const METADATA: Self = Self::ROOT.key("metadata");
    pub const LABELS: Self = Self::METADATA.key("labels");
    pub const ANNOTATIONS: Self = Self::METADATA.key("annotations");
    pub const SPEC: Self = Self::ROOT.key("spec");

    pub const fn key(self, key: &'a str) -> Self {
        self.then(Step::Key(key))
    }

    pub const fn index(self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    const fn then(mut self, step: Step<'a>) -> Self {
        self.steps[self.len] = step;
        self.len += 1;
        self
    }

    pub(super) fn steps(&self) -> &[Step<'a>] {
        &self.steps[..self.len]
    }
}
