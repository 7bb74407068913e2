//! Three replicas of the real protocol under seeded faults, on a simulated clock.
//!
//! `BERTHD_SIMULATIONS` sets the number of seeds, and `BERTHD_SIMULATION_SEED` the first.

mod executor;
mod oracle;
mod replica;
mod server;
mod workload;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use berthd_policy::Config;
use berthd_policy::policies::quota::flight::InFlight;
use berthd_policy::policies::quota::{Write, judge, rules};
use tokio::sync::Notify;

use self::executor::Executor;
use self::replica::Replica;
use self::server::Server;
use self::workload::Scenario;

const BURSTS: usize = 12;

/// How often things go wrong, in percent. Each seed has its own, so that no fault always hides another.
struct Weather {
    lags: u64,
    stalls: u64,
    losses: u64,
    rejections: u64,
    late_commits: u64,
}

/// How often each outcome came about.
type Tally = BTreeMap<&'static str, usize>;

struct Simulation {
    seed: u64,
    executor: Executor,
    scenario: Scenario,
    config: Config,
    weather: Weather,
    /// Nothing goes wrong any more.
    calm: Cell<bool>,
    server: Server,
    stored: Notify,
    replicas: RefCell<Vec<Rc<Replica>>>,
    /// The requests that have neither been committed nor failed.
    requests: Cell<usize>,
    tally: RefCell<Tally>,
}

impl Deref for Simulation {
    type Target = Executor;

    fn deref(&self) -> &Executor {
        &self.executor
    }
}

impl Simulation {
    fn outcome(seed: u64) -> Tally {
        let executor = Executor::new(seed);
        let scenario = if executor.percent(25) { Scenario::Guarantees } else { Scenario::Shapes };
        let mut config = Config::default();
        config.quota.guarantee_usage = scenario == Scenario::Guarantees;
        config.quota.enable_update_resource_key = executor.percent(50);
        let weather = Weather {
            lags: executor.pick(&[0, 20, 60]),
            stalls: executor.pick(&[0, 10, 90]),
            losses: executor.pick(&[0, 1, 5]),
            rejections: executor.pick(&[0, 5, 20]),
            late_commits: executor.pick(&[0, 10, 50]),
        };
        let sim = Rc::new(Self {
            server: scenario.server(&config),
            seed,
            executor,
            scenario,
            config,
            weather,
            calm: Cell::new(false),
            stored: Notify::new(),
            replicas: RefCell::default(),
            requests: Cell::new(0),
            tally: RefCell::default(),
        });
        sim.replicas.replace((0..3).map(|_| Replica::start(&sim).into()).collect());
        sim.run(sim.clone().script());
        sim.replicas.take();
        sim.tally.take()
    }

    async fn script(self: Rc<Self>) {
        for _ in 0..BURSTS {
            for _ in 0..self.number(1..=7) {
                self.meddle();
                self.requests.update(|requests| requests + 1);
                self.spawn(self.clone().request());
                self.pause(0..=15).await;
            }
            self.pause(self.pick(&[0..=100, 100..=3_000, 60_000..=100_000])).await;
        }
        while self.requests.get() > 0 {
            self.pause(1_000..=1_000).await;
        }
        self.calm.set(true);
        self.pause(90_000..=90_000).await;
        if let Some(list) = self.server.lease.take().and_then(|(_, text)| InFlight::parse(&text).ok()) {
            assert!(list.entries().is_empty(), "seed {}: after 90s the Lease still has {list}", self.seed);
        }
    }

    /// One write, from the API server's first call to its commit.
    async fn request(self: Rc<Self>) {
        let write = self.scenario.write(&self);
        if self.percent(10) {
            // The call is repeated, and only the last answer counts.
            self.review(&write).await;
        }
        if self.review(&write).await && !write.dry_run {
            if self.suffers(self.weather.rejections) {
                self.count("rejected later");
            } else {
                self.pause(if self.suffers(self.weather.late_commits) { 100..=55_000 } else { 1..=20 }).await;
                let landed = self.server.commit(&write, self.percent(50));
                self.count(if landed { "stored" } else { "lost a race" });
                self.audit();
            }
        }
        self.requests.update(|requests| requests - 1);
    }

    /// Asks some replica, and tells whether it allows.
    async fn review(&self, write: &Write) -> bool {
        let (replica, before) = (self.pick(&self.replicas.borrow()), self.server.present());
        let verdict = replica.coordinator.admit(self.config.quota.clone(), write.clone()).await;
        let alive = self.replicas.borrow().iter().any(|running| Rc::ptr_eq(running, &replica));
        let Some(verdict) = verdict.ok().filter(|_| alive) else {
            self.count("unavailable");
            return false;
        };
        // With nothing committed meanwhile, a final answer is the one that the true state gets.
        let rule = verdict.denial.map(|denial| denial.rule);
        if rule.is_some_and(|rule| rule != rules::WRITE_PENDING)
            && before.version == self.server.present().version
        {
            let truth = judge(&self.config.quota, &before.state, &[], write).denial.map(|denial| denial.rule);
            assert_eq!(rule, truth, "seed {}: a committed write was overlooked for {write:?}", self.seed);
        }
        self.count(rule.map_or("allowed", |rule| rule.id));
        rule.is_none()
    }

    /// What happens without a review that the protocol takes part in.
    fn meddle(self: &Rc<Self>) {
        for quota in self.server.present().state.tables().quotas.values() {
            if quota.terminating && self.percent(10) {
                self.server.store(&quota.key, None);
                self.count("finalizer removed");
                self.audit();
            } else if self.percent(1) {
                self.server.store(&quota.key, Some(quota.body.clone()));
                self.audit();
            }
        }
        if self.percent(4) {
            let (which, successor) = (self.number(0..=2) as usize, Replica::start(self).into());
            std::mem::replace(&mut self.replicas.borrow_mut()[which], successor).kill();
            self.count("replica killed");
        }
        // The promise does not cover the writes that are in flight when the Lease goes.
        if self.requests.get() == 0 && self.percent(30) && self.server.lease.take().is_some() {
            self.count("Lease deleted");
        }
    }

    /// Checks the tree that was just stored, and tells the watches.
    fn audit(&self) {
        if let Some(flaw) = oracle::flaw(&self.config.quota, &self.server.present().state) {
            panic!("seed {}: a forbidden tree was stored at {:?}: {flaw}", self.seed, self.now());
        }
        self.stored.notify_waiters();
    }

    fn suffers(&self, percent: u64) -> bool {
        !self.calm.get() && self.percent(percent)
    }

    fn count(&self, outcome: &'static str) {
        *self.tally.borrow_mut().entry(outcome).or_default() += 1;
    }
}

#[test]
fn no_forbidden_tree_is_ever_stored() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let (first, count) = (setting("BERTHD_SIMULATION_SEED", 0), setting("BERTHD_SIMULATIONS", 300));
    let mut total = Tally::new();
    for (outcome, times) in (first..first + count).flat_map(Simulation::outcome) {
        *total.entry(outcome).or_default() += times;
    }
    println!("{total:#?}");

    // A protocol that denied everything would be safe too, and a run that broke no rule would show nothing.
    let events = [
        "stored",
        "lost a race",
        "rejected later",
        "unavailable",
        "finalizer removed",
        "replica killed",
        "Lease deleted",
    ];
    let denials = [
        rules::WRITE_PENDING,
        rules::ALREADY_EXISTS,
        rules::NAMESPACE_TAKEN,
        rules::HAS_CHILDREN,
        rules::TREE_ID_MISMATCH,
        rules::PARENT_NOT_FOUND,
        rules::PARENT_IS_LEAF,
        rules::PARENT_TERMINATING,
        rules::PARENT_CYCLE,
        rules::RESOURCE_KEYS,
        rules::MIN_SUM_ABOVE_PARENT,
        rules::MIN_BELOW_CHILDREN,
        rules::GUARANTEE_UNBACKED,
    ];
    for outcome in events.into_iter().chain(denials.map(|rule| rule.id)) {
        assert!(count < 300 || total.contains_key(outcome), "no run came to {outcome}");
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    for seed in 0..5 {
        assert_eq!(Simulation::outcome(seed), Simulation::outcome(seed));
    }
}
