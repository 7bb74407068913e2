//! Tasks, time and chance that depend on a seed alone. The clock jumps whenever every task is waiting.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures::future::LocalBoxFuture;
use parking_lot::Mutex;

type Ready = Arc<Mutex<BTreeSet<usize>>>;

pub struct Executor {
    now: Cell<Duration>,
    timers: RefCell<BTreeMap<Duration, Vec<Waker>>>,
    tasks: RefCell<Vec<Option<LocalBoxFuture<'static, ()>>>>,
    ready: Ready,
    rng: RefCell<fastrand::Rng>,
}

struct Alarm(usize, Ready);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.1.lock().insert(self.0);
    }
}

impl Executor {
    pub fn new(seed: u64) -> Self {
        let rng = RefCell::new(fastrand::Rng::with_seed(seed));
        Self {
            now: Cell::default(),
            timers: RefCell::default(),
            tasks: RefCell::default(),
            ready: Ready::default(),
            rng,
        }
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let mut tasks = self.tasks.borrow_mut();
        self.ready.lock().insert(tasks.len());
        tasks.push(Some(Box::pin(task)));
    }

    /// Runs until `main` ends, then drops all other tasks.
    pub fn run(&self, main: impl Future<Output = ()> + 'static) {
        let main_id = self.tasks.borrow().len();
        self.spawn(main);
        while self.tasks.borrow()[main_id].is_some() {
            let next = self.ready.lock().pop_first();
            match next {
                Some(id) => self.poll(id),
                None => {
                    let (time, wakers) = self.timers.borrow_mut().pop_first().expect("every task is stuck");
                    self.now.set(time);
                    wakers.into_iter().for_each(Waker::wake);
                }
            }
        }
        drop(self.tasks.take());
    }

    fn poll(&self, id: usize) {
        let Some(mut task) = self.tasks.borrow_mut()[id].take() else { return };
        let waker = Arc::new(Alarm(id, self.ready.clone())).into();
        if task.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            self.tasks.borrow_mut()[id] = Some(task);
        }
    }

    pub fn now(&self) -> Duration {
        self.now.get()
    }

    pub async fn sleep_until(&self, time: Duration) {
        poll_fn(|context| {
            if self.now() >= time {
                return Poll::Ready(());
            }
            self.timers.borrow_mut().entry(time).or_default().push(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    /// Sleeps for some of these milliseconds.
    pub async fn pause(&self, millis: RangeInclusive<u64>) {
        self.sleep_until(self.now() + Duration::from_millis(self.number(millis))).await;
    }

    pub fn number(&self, range: RangeInclusive<u64>) -> u64 {
        self.rng.borrow_mut().u64(range)
    }

    pub fn percent(&self, percent: u64) -> bool {
        self.number(0..=99) < percent
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.rng.borrow_mut().usize(..choices.len())].clone()
    }
}
