//! Sharing one resource among siblings, in whole units.

/// Keeps the product of a weight and what is left within 128 bits.
const LIMIT: i128 = i64::MAX as i128;

/// What one sibling brings to the sharing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Claim {
    pub min: i128,
    /// Set when guaranteed amounts are binding.
    pub guaranteed: Option<i128>,
    pub capped: i128,
    pub weight: i128,
    pub lends: bool,
}

/// Shrinks the mins in proportion if they do not fit in `total`.
pub(super) fn scale(claims: &mut [Claim], total: i128) {
    let sum: i128 = claims.iter().map(|claim| claim.min).sum();
    if total < sum {
        for claim in claims {
            // In doubles and in this order, to round as koord-scheduler does.
            claim.min = if total <= 0 { 0 } else { (total as f64 * claim.min as f64 / sum as f64) as i128 };
        }
    }
}

/// Gives each its floor, then what is left by weight to those who want more. Ties go to the earlier claim.
pub(super) fn share(claims: &[Claim], total: i128) -> Vec<i128> {
    let weight = |at: usize| claims[at].weight.min(LIMIT) as u128;
    let mut hungry = Vec::new();
    let mut given = Vec::with_capacity(claims.len());
    for (at, claim) in claims.iter().enumerate() {
        let floor = claim.guaranteed.map_or(claim.min, |guaranteed| guaranteed.max(claim.min));
        given.push(if claim.lends { floor.min(claim.capped) } else { floor });
        if claim.capped > floor && claim.weight > 0 {
            hungry.push(at);
        }
    }

    let mut left = total - given.iter().sum::<i128>();
    while left > 0 && !hungry.is_empty() {
        let round = left.min(LIMIT) as u128;
        let weights: u128 = hungry.iter().map(|at| weight(*at)).sum();
        let mut leftover = round;
        // What each lacks of one more unit, and in the low 32 bits its place. Plain numbers sort faster than pairs.
        let mut shortfalls: Vec<u128> = Vec::with_capacity(hungry.len());
        for &at in &hungry {
            let product = weight(at) * round;
            let part = product / weights;
            given[at] += part as i128;
            leftover -= part;
            shortfalls.push(((part + 1) * weights - product) << 32 | at as u128);
        }
        let (least, ..) = shortfalls.select_nth_unstable(leftover as usize);
        least.iter().for_each(|shortfall| given[*shortfall as u32 as usize] += 1);

        left = 0;
        hungry.retain(|&at| {
            let excess = given[at] - claims[at].capped;
            left += excess.max(0);
            given[at] -= excess.max(0);
            excess < 0
        });
    }
    given
}
