//! Cores, and what a process has used.

use std::fs::read_to_string;
use std::sync::LazyLock;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The cores that the benchmark was started on.
static CORES: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let allowed = sched_getaffinity(None).unwrap();
    (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).collect()
});

/// One of the two cores in use.
#[derive(Clone, Copy)]
pub enum Core {
    Server,
    Load,
}

impl Core {
    /// Does `work` on this core. The threads and processes that it starts stay there.
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let (before, mut only) = (sched_getaffinity(None).unwrap(), CpuSet::new());
        only.set(*CORES.get(self as usize).expect("the benchmark needs two cores"));
        sched_setaffinity(None, &only).unwrap();
        let result = work();
        sched_setaffinity(None, &before).unwrap();
        result
    }
}

/// The hardware, and how busy it is.
pub fn describe() -> String {
    let model = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let load = read_to_string("/proc/loadavg").unwrap();
    format!("{model}, {} cores, load average {}", CORES.len(), load.split(' ').next().unwrap())
}

/// The user and system time of all its threads so far.
pub fn cpu_seconds(pid: u32) -> f64 {
    let stat =
        read_to_string(format!("/proc/{pid}/stat")).unwrap_or_else(|error| panic!("process {pid}: {error}"));
    // The command's name, in parentheses, may hold spaces.
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>()
        / rustix::param::clock_ticks_per_second() as f64
}

/// The most memory that it has had resident.
pub fn peak_mib(pid: u32) -> f64 {
    mebibytes(pid, "VmHWM")
}

/// The memory that it has resident now.
pub fn resident_mib(pid: u32) -> f64 {
    mebibytes(pid, "VmRSS")
}

fn mebibytes(pid: u32, name: &str) -> f64 {
    let size = field(&format!("/proc/{pid}/status"), name).unwrap();
    size.trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = read_to_string(file).unwrap();
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().to_owned()))
}
