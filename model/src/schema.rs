//! The JSON Schemas of the types that write their own JSON, and so cannot derive one.

use std::borrow::Cow;

use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::{KnownFormat, ObjectBuilder, RefOr, Schema, SchemaFormat, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::{Embedded, Quantity, ResourceList, Resources, StringMap, Time};

macro_rules! schemas {
    ($($type:ident: $schema:expr, $description:literal;)+) => {$(
        impl PartialSchema for $type {
            fn schema() -> RefOr<Schema> {
                $schema.description(Some($description)).into()
            }
        }

        impl ToSchema for $type {
            fn name() -> Cow<'static, str> {
                stringify!($type).into()
            }
        }
    )+};
}

schemas! {
    Embedded: of(SchemaType::AnyValue), "JSON, as the object has it.";
    Quantity: of(Type::String), "A Kubernetes quantity in canonical form, such as `1500m` or `2Gi`.";
    ResourceList: map(of(SchemaType::from_iter([Type::String, Type::Number]))),
        "Quantities by resource name, as an object states them. Answers always have strings.";
    Resources: map(of(Type::String)), "Quantities by resource name, as berthd has computed them.";
    StringMap: map(of(Type::String)), "Labels or annotations.";
    Time: of(Type::String).format(Some(SchemaFormat::KnownFormat(KnownFormat::DateTime))), "In UTC, to the second.";
}

fn of(schema_type: impl Into<SchemaType>) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(schema_type)
}

fn map(values: ObjectBuilder) -> ObjectBuilder {
    ObjectBuilder::new().additional_properties(Some(values))
}

/// The named schema of `T`, then those that it refers to.
pub(crate) fn with_parts<T: ToSchema>() -> Vec<(String, RefOr<Schema>)> {
    let mut schemas = vec![(T::name().into_owned(), T::schema())];
    T::schemas(&mut schemas);
    schemas
}
