//! Label selectors, from objects and in the text form of `kubectl -l`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::json::Misread;
use crate::{Json, LabelSource, Name};

/// Terms that must all hold. An empty selector matches everything, an invalid one nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Selector {
    /// `matchLabels` in order of key, then `matchExpressions` as listed.
    pub terms: Vec<Term>,
    /// Why Kubernetes would refuse this selector.
    pub invalid: Option<String>,
}

/// One requirement on one label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Term {
    #[schema(value_type = String)]
    pub key: Name,
    /// `In`, `NotIn`, `Exists` or `DoesNotExist`, unless the selector is invalid.
    #[schema(value_type = String)]
    pub operator: Operator,
    #[schema(value_type = Vec<String>)]
    pub values: Vec<Name>,
}

/// How a term relates its key to its values.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Name", into = "Name")]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Unknown(Name),
}

impl Operator {
    pub fn as_str(&self) -> &str {
        match self {
            Self::In => "In",
            Self::NotIn => "NotIn",
            Self::Exists => "Exists",
            Self::DoesNotExist => "DoesNotExist",
            Self::Unknown(text) => text,
        }
    }
}

impl From<Name> for Operator {
    fn from(text: Name) -> Self {
        let known = [Self::In, Self::NotIn, Self::Exists, Self::DoesNotExist];
        known.into_iter().find(|operator| operator.as_str() == text).unwrap_or(Self::Unknown(text))
    }
}

impl From<Operator> for Name {
    fn from(operator: Operator) -> Self {
        operator.as_str().into()
    }
}

impl Selector {
    /// Reads a `LabelSelector`.
    pub fn read(json: &Json<'_>) -> Result<Self, Misread> {
        let labels = json.field("matchLabels")?.string_map()?;
        let equal = |(key, value): (&str, &str)| Term {
            key: key.into(),
            operator: Operator::In,
            values: vec![value.into()],
        };
        let mut terms: Vec<Term> = labels.iter().map(equal).collect();
        let expressions = json.field("matchExpressions")?.list()?;
        for expression in expressions {
            terms.push(Term::read(expression, "key")?);
        }
        // Koordinator compares plain matchLabels without checking their syntax.
        let invalid = terms.iter().filter(|_| !expressions.is_empty()).find_map(|term| term.check().err());
        Ok(Self { terms, invalid })
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn matches(&self, labels: &impl LabelSource) -> bool {
        self.invalid.is_none() && self.first_unmet(labels).is_none()
    }

    /// The first term that does not hold.
    pub fn first_unmet(&self, labels: &impl LabelSource) -> Option<&Term> {
        self.terms.iter().find(|term| !term.holds(labels.label(&term.key)))
    }
}

impl Term {
    /// Reads a requirement whose key is in the field `key`.
    pub(crate) fn read(json: &Json<'_>, key: &str) -> Result<Self, Misread> {
        Ok(Self {
            key: json.field(key)?.name()?,
            operator: json.field("operator")?.name()?.into(),
            values: json.field("values")?.list()?.iter().map(Json::name).collect::<Result<_, _>>()?,
        })
    }

    /// Whether it holds for this value of its label, or for the label's absence.
    pub fn holds(&self, label: Option<&str>) -> bool {
        let listed = || label.is_some_and(|label| self.values.iter().any(|value| value == label));
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::Unknown(_) => false,
        }
    }

    fn check(&self) -> Result<(), String> {
        let Self { key, operator, values } = self;
        let name = operator.as_str();
        match operator {
            Operator::Unknown(_) => Err(format!("{name:?} is not In, NotIn, Exists or DoesNotExist")),
            Operator::In | Operator::NotIn if values.is_empty() => {
                Err(format!("{name} on {key:?} needs values"))
            }
            Operator::Exists | Operator::DoesNotExist if !values.is_empty() => {
                Err(format!("{name} on {key:?} takes no values"))
            }
            _ if !is_label_key(key) => Err(format!("{key:?} is no valid label key")),
            _ => match values.iter().find(|value| !is_label_value(value)) {
                Some(value) => Err(format!("{value:?} is no valid label value")),
                None => Ok(()),
            },
        }
    }
}

fn bounded_by_alphanumerics(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

/// Whether Kubernetes accepts `text` as a label's value.
pub fn is_label_value(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    text.is_empty() || (text.len() <= 63 && bounded_by_alphanumerics(text) && text.bytes().all(allowed))
}

/// Whether `text` is a lower-case DNS subdomain, as the names of most objects must be.
pub fn is_subdomain(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    text.len() <= 253
        && text.split('.').all(|part| bounded_by_alphanumerics(part) && part.bytes().all(allowed))
}

/// Whether `text` can name a Namespace or a Service.
pub fn is_dns_label(text: &str) -> bool {
    is_subdomain(text) && text.len() <= 63 && !text.contains('.')
}

/// Whether Kubernetes accepts `text` as a label's key.
pub fn is_label_key(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_subdomain) && !name.is_empty() && is_label_value(name)
}

/// Parses `a=b,c!=d,e in (f,g),h notin (i),j,!k`.
impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_parentheses = false;
        let parts = text.split(|c| {
            in_parentheses = c == '(' || (in_parentheses && c != ')');
            c == ',' && !in_parentheses
        });
        let terms = parts.map(|part| {
            parse_term(part.trim())
                .map_err(|cause| format!("in the selector term {:?}: {cause}", part.trim()))
        });
        Ok(Self { terms: terms.collect::<Result<_, _>>()?, invalid: None })
    }
}

fn parse_term(text: &str) -> Result<Term, String> {
    let (key, operator, values) = if let Some((head, list)) = text.split_once('(') {
        let list = list.strip_suffix(')').ok_or("the list of values must end with ')'")?;
        match head.trim_end().rsplit_once(char::is_whitespace) {
            Some((key, "in")) => (key, Operator::In, list.split(',').collect()),
            Some((key, "notin")) => (key, Operator::NotIn, list.split(',').collect()),
            _ => return Err("expected KEY in (VALUES) or KEY notin (VALUES)".to_owned()),
        }
    } else if let Some((key, value)) = text.split_once("!=") {
        (key, Operator::NotIn, vec![value])
    } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
        (key, Operator::In, vec![value])
    } else if let Some(key) = text.strip_prefix('!') {
        (key, Operator::DoesNotExist, Vec::new())
    } else {
        (text, Operator::Exists, Vec::new())
    };
    let term = Term {
        key: key.trim().into(),
        operator,
        values: values.iter().map(|value| value.trim().into()).collect(),
    };
    term.check().map(|()| term)
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match (&self.operator, self.values.as_slice()) {
            (Operator::In, [value]) => write!(out, "{key}={value}"),
            (Operator::NotIn, [value]) => write!(out, "{key}!={value}"),
            (Operator::Exists, _) => write!(out, "{key}"),
            (Operator::DoesNotExist, _) => write!(out, "!{key}"),
            (operator, values) => {
                write!(out, "{key} {} ({})", operator.as_str().to_lowercase(), values.join(","))
            }
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.terms.iter().map(Term::to_string).collect::<Vec<_>>().join(","))
    }
}
