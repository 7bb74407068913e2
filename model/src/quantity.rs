//! Kubernetes quantities, exactly: no floats anywhere.

use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The family of suffixes that a quantity is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// `500m`, `2`, `1k`
    #[default]
    Decimal,
    /// `64Mi`
    Binary,
    /// `12e3`
    Exponent,
}

/// A quantity as someone wrote it. It compares by value, and prints in Kubernetes' canonical form.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    /// Has no trailing zeros, so that equal values have equal fields.
    digits: i128,
    /// The power of ten, at least -9.
    exponent: i64,
    format: Format,
}

/// A text that is no quantity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a quantity such as 500m, 2 or 64Mi")]
pub struct QuantityError;

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO: i64 = -9;
/// A larger power of ten counts as this, which leaves room to compute with it.
const MAX_EXPONENT: i64 = i64::MAX / 4;
/// Significant digits that fit 128 bits. Any after them round away from zero.
const PRECISION: usize = 38;

impl Quantity {
    /// `digits` times ten to the `exponent`, which must be at least -9.
    fn new(mut digits: i128, mut exponent: i64, format: Format) -> Self {
        if digits == 0 {
            return Self { digits, exponent: 0, format };
        }
        // Dividing 128 bits is a call, and almost no quantity needs that many.
        while i64::try_from(digits).is_err() && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        while let Some(small) = i64::try_from(digits).ok().filter(|small| small % 10 == 0) {
            (digits, exponent) = ((small / 10).into(), exponent + 1);
        }
        Self { digits, exponent, format }
    }

    /// A whole number, in decimal format.
    pub fn from_units(units: i64) -> Self {
        Self::new(units.into(), 0, Format::Decimal)
    }

    /// A number of thousandths, in decimal format.
    pub fn from_millis(millis: i128) -> Self {
        Self::new(millis, -3, Format::Decimal)
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    pub fn is_negative(self) -> bool {
        self.digits < 0
    }

    /// The value to compute with, held within [`Amount::LIMIT`].
    pub fn amount(self) -> Amount {
        let power = u32::try_from(self.exponent - NANO).unwrap_or(u32::MAX);
        let nanos = match (i64::try_from(self.digits), 10i64.checked_pow(power)) {
            (Ok(digits), Some(scale)) => i128::from(digits) * i128::from(scale),
            _ => self.digits.saturating_mul(10i128.saturating_pow(power)),
        };
        Amount(nanos).clamped()
    }

    /// Thousandths, rounded away from zero, if they fit.
    pub fn millis(self) -> Option<i64> {
        self.amount().millis().try_into().ok()
    }

    /// Whole units, rounded away from zero, if they fit.
    pub fn units(self) -> Option<i64> {
        self.amount().units().try_into().ok()
    }

    /// Orders absolute values: by the number of digits before the point, then digit by digit.
    fn magnitude(self) -> (i64, u128) {
        let digits = self.digits.unsigned_abs();
        let length = digits.checked_ilog10().unwrap_or(0) + 1;
        (self.exponent + i64::from(length), digits * 10u128.pow((PRECISION as u32).saturating_sub(length)))
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (format, power) = read_suffix(suffix).filter(|_| !text.is_empty()).ok_or(QuantityError)?;

        // Nearly all are whole and small, and need no rounding.
        if let (Ok(whole), "", false) = (whole.parse::<u32>(), fraction, text.starts_with('-')) {
            match format {
                Format::Decimal => return Ok(Self::new(whole.into(), power, format)),
                Format::Binary if power <= 3 => {
                    return Ok(Self::new(i128::from(whole) << (10 * power), 0, format));
                }
                _ => {}
            }
        }

        let mut digits: smallvec::SmallVec<u8, 40> = whole
            .bytes()
            .chain(fraction.bytes())
            .map(|digit| digit - b'0')
            .skip_while(|digit| *digit == 0)
            .collect();
        let mut exponent = -(fraction.len() as i64);
        if format == Format::Binary {
            let mut carry = 0u64;
            for digit in digits.iter_mut().rev() {
                carry += u64::from(*digit) << (10 * power);
                (*digit, carry) = ((carry % 10) as u8, carry / 10);
            }
            while carry > 0 {
                digits.insert(0, (carry % 10) as u8);
                carry /= 10;
            }
        } else {
            exponent += power;
        }

        let excess = (NANO - exponent).max(digits.len() as i64 - PRECISION as i64).max(0);
        let (kept, dropped) = digits.split_at(digits.len().saturating_sub(excess as usize));
        let rounding = i128::from(dropped.iter().any(|digit| *digit != 0));
        let value = kept.iter().fold(0, |value, digit| value * 10 + i128::from(*digit)) + rounding;
        let mut quantity = Self::new(value, exponent + excess, format);
        quantity.exponent = quantity.exponent.min(MAX_EXPONENT);
        if format == Format::Binary {
            quantity = quantity.min(Self::new(i64::MAX.into(), 0, format));
        }
        Ok(if text.starts_with('-') { Self { digits: -quantity.digits, ..quantity } } else { quantity })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// The suffix's format and power: of 1024 if it is binary, else of ten.
fn read_suffix(suffix: &str) -> Option<(Format, i64)> {
    let is_it = |known: &&str| known.bytes().eq(suffix.bytes());
    let position = |suffixes: &[&str]| suffixes.iter().position(is_it).map(|at| at as i64);
    if let Some(at) = position(&DECIMAL_SUFFIXES) {
        Some((Format::Decimal, NANO + 3 * at))
    } else if let Some(at) = position(&BINARY_SUFFIXES) {
        Some((Format::Binary, at))
    } else {
        let power: i64 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
        Some((Format::Exponent, power.clamp(-MAX_EXPONENT, MAX_EXPONENT)))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out)
    }
}

impl Quantity {
    /// Appends the canonical form.
    pub(crate) fn write(self, out: &mut impl fmt::Write) -> fmt::Result {
        let Self { digits, exponent, format } = self;
        if format == Format::Binary
            && exponent >= 0
            && let Some(units) = self.units().filter(|units| units.unsigned_abs() >= 1024)
        {
            let power = units.trailing_zeros() as usize / 10;
            out.write_str(itoa::Buffer::new().format(units >> (10 * power)))?;
            return out.write_str(BINARY_SUFFIXES[power]);
        }
        let mut power = exponent - exponent.rem_euclid(3);
        if format != Format::Exponent {
            power = power.min(18);
        }
        out.write_str(itoa::Buffer::new().format(digits))?;
        (power..exponent).try_for_each(|_| out.write_str("0"))?;
        match format {
            Format::Exponent if power != 0 => write!(out, "e{power}"),
            _ => out.write_str(DECIMAL_SUFFIXES[((power - NANO) / 3) as usize]),
        }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.digits.signum().cmp(&other.digits.signum()).then_with(|| {
            let order = self.magnitude().cmp(&other.magnitude());
            if self.is_negative() { order.reverse() } else { order }
        })
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        (self.digits, self.exponent) == (other.digits, other.exponent)
    }
}

impl Eq for Quantity {}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = if deserializer.is_human_readable() {
            match serde_json::Value::deserialize(deserializer)? {
                serde_json::Value::String(text) => text,
                other => other.to_string(),
            }
        } else {
            String::deserialize(deserializer)?
        };
        text.parse().map_err(|error| de::Error::custom(format!("{error}, found {text:?}")))
    }
}

/// A value to compute with, in billionths of a unit.
///
/// Sums wrap, so that taking a term out always undoes putting it in. They stay exact for over a hundred
/// million terms at the limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i128);

impl Amount {
    pub const ZERO: Self = Self(0);
    /// The largest single value, 10^21 units. A larger quantity counts as this.
    pub const LIMIT: Self = Self(10i128.pow(30));

    pub fn from_units(units: i128) -> Self {
        Self(units.saturating_mul(1_000_000_000))
    }

    pub fn from_millis(millis: i128) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    pub(crate) fn from_nanos(nanos: i128) -> Self {
        Self(nanos)
    }

    pub fn nanos(self) -> i128 {
        self.0
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i128 {
        self.in_steps_of::<1_000_000>()
    }

    /// Whole units, rounded away from zero.
    pub fn units(self) -> i128 {
        self.in_steps_of::<1_000_000_000>()
    }

    #[inline]
    fn in_steps_of<const STEP: u64>(self) -> i128 {
        // Dividing 128 bits is a slow call. With the step's twos shifted out, up to 8Ti fits 64.
        let (twos, nanos) = (STEP.trailing_zeros(), self.0.unsigned_abs());
        let (shifted, odd) = (nanos.div_ceil(1 << twos), STEP >> twos);
        let steps = u64::try_from(shifted)
            .map_or_else(|_| shifted.div_ceil(odd.into()), |small| small.div_ceil(odd).into());
        if self.0 < 0 { -(steps as i128) } else { steps as i128 }
    }

    pub(crate) fn clamped(self) -> Self {
        self.clamp(-Self::LIMIT, Self::LIMIT)
    }

    /// The quantity to show for this much of `resource`. A sum has no format of its own, so bytes take a
    /// binary suffix when that reads shorter.
    pub fn quantity(self, resource: &str) -> Quantity {
        let decimal = Quantity::new(self.0, NANO, Format::Decimal);
        let bytes = ["memory", "storage"].iter().any(|end| resource.ends_with(end))
            || resource.starts_with("hugepages-");
        match decimal.units() {
            Some(units) if bytes && i64::from(units.trailing_zeros() / 10) * 3 > decimal.exponent => {
                Quantity { format: Format::Binary, ..decimal }
            }
            _ => decimal,
        }
    }
}

impl Add for Amount {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Amount {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Neg for Amount {
    type Output = Self;
    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}
