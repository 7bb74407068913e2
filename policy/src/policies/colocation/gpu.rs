//! GPU requests: rewritten to the names that koord-scheduler allocates by, and validated.

use berthd_model::{Json, Quantity};

use super::translation::request_the_limit;
use super::{rules, types};
use crate::document::{Document, Path};
use crate::{Rule, Stop};

const GPU: &str = "koordinator.sh/gpu";
const CORE: &str = "koordinator.sh/gpu-core";
const MEMORY: &str = "koordinator.sh/gpu-memory";
const RATIO: &str = "koordinator.sh/gpu-memory-ratio";
const SHARED: &str = "koordinator.sh/gpu.shared";
const NAMES: [&str; 5] = [GPU, CORE, MEMORY, RATIO, SHARED];
const NPU_CORE: &str = "huawei.com/npu-core";

/// One whole device, in percent.
const DEVICE: i64 = 100;

/// What a container requests under each GPU name, in whole units.
struct Amounts {
    gpu: Option<i64>,
    core: Option<i64>,
    memory: Option<i64>,
    ratio: Option<i64>,
    shared: Option<i64>,
}

impl Amounts {
    fn of(container: &Json<'_>) -> Result<Self, Stop> {
        let amount = |name: &str| {
            let request = container.at(&["resources", "requests", name]);
            let quantity = request.quantity()?;
            match quantity.units() {
                Some(units) => Ok(request.exists().then_some(units)),
                None => deny(
                    rules::GPU_OUT_OF_RANGE,
                    container,
                    format!("{name}={quantity}, beyond 64 bits; lower it"),
                ),
            }
        };
        Ok(Self {
            gpu: amount(GPU)?,
            core: amount(CORE)?,
            memory: amount(MEMORY)?,
            ratio: amount(RATIO)?,
            shared: amount(SHARED)?,
        })
    }
}

fn deny<T>(rule: Rule, container: &Json<'_>, what: String) -> Result<T, Stop> {
    rule.deny(format!("container {:?} requests {what}", container.get("name").str()))
}

pub fn rewrite(doc: &mut Document<'_>) -> Result<(), Stop> {
    for container in doc.items(Path::SPEC.key("containers")) {
        let maps = types::resource_maps(doc.get(container))?;
        if maps.into_iter().flat_map(Json::members).any(|(name, _)| NAMES.contains(&&**name)) {
            rewrite_container(doc.by(rules::GPU), container)?;
        }
    }
    Ok(())
}

fn rewrite_container<'a>(doc: &mut Document<'a>, container: Path<'a>) -> Result<(), Stop> {
    let resources = container.key("resources");
    NAMES.into_iter().for_each(|name| request_the_limit(doc, resources, name));
    let Amounts { gpu, core, ratio, shared, .. } = Amounts::of(doc.get(container))?;
    let mut set = |name, amount: Option<i64>| {
        for map in ["requests", "limits"] {
            doc.set(resources.key(map).key(name), amount.map(Quantity::from_units));
        }
    };
    if gpu.is_some() {
        set(CORE, gpu);
        set(RATIO, gpu);
        set(GPU, None);
    }
    if shared.is_none() {
        let percent = gpu.or(ratio).or(core).unwrap_or(0);
        set(SHARED, Some(if percent > DEVICE && percent % DEVICE == 0 { percent / DEVICE } else { 1 }));
    }
    Ok(())
}

pub fn validate(pod: &Json<'_>) -> Result<(), Stop> {
    for container in pod.at(&["spec", "containers"]).items() {
        let amounts = Amounts::of(container)?;
        one_kind_of_request(container, &amounts)?;
        if let Some(shares) = amounts.shared
            && container.at(&["resources", "requests", NPU_CORE]).quantity()?.is_zero()
        {
            memory_stated_once(container, &amounts)?;
            even_shares(container, &amounts, shares)?;
        }
    }
    Ok(())
}

fn one_kind_of_request(container: &Json<'_>, amounts: &Amounts) -> Result<(), Stop> {
    let (rule, what) = match (amounts.gpu, amounts.shared) {
        (Some(gpu), Some(shared)) => {
            (rules::GPU_AND_SHARED, format!("both {GPU}={gpu} and {SHARED}={shared}; keep one"))
        }
        (Some(0), _) => (rules::GPU_ZERO, format!("{GPU}=0; raise or remove it")),
        (_, Some(0)) => (rules::GPU_ZERO, format!("{SHARED}=0; raise or remove it")),
        (Some(gpu), _) if gpu > DEVICE && gpu % DEVICE != 0 => {
            (rules::GPU_NOT_WHOLE, format!("{GPU}={gpu}; above {DEVICE}, use a multiple of {DEVICE}"))
        }
        _ => return Ok(()),
    };
    deny(rule, container, what)
}

fn memory_stated_once(container: &Json<'_>, amounts: &Amounts) -> Result<(), Stop> {
    let (rule, what) = match (amounts.memory.unwrap_or(0), amounts.ratio.unwrap_or(0)) {
        (0, 0) => (rules::GPU_MEMORY_MISSING, format!("{SHARED} without memory; add {MEMORY} or {RATIO}")),
        (0, _) | (_, 0) => return Ok(()),
        (memory, ratio) => {
            (rules::GPU_MEMORY_TWICE, format!("both {MEMORY}={memory} and {RATIO}={ratio}; keep one"))
        }
    };
    deny(rule, container, what)
}

fn even_shares(container: &Json<'_>, amounts: &Amounts, shares: i64) -> Result<(), Stop> {
    for (name, amount) in [(CORE, amounts.core), (RATIO, amounts.ratio)] {
        if let Some(amount) =
            amount.filter(|amount| !amount.unsigned_abs().is_multiple_of(shares.unsigned_abs()))
        {
            let what = format!("{name}={amount} over {SHARED}={shares}; use a multiple of {shares}");
            return deny(rules::GPU_SHARE_UNEVEN, container, what);
        }
    }
    Ok(())
}
