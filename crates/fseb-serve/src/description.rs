//! What the server says of its model and of itself.

use fseb::rows::ColumnKind;
use fseb::{Kind, Model, Request};
use serde_json::{Map, Value, json};

use crate::answers::Extras;
use crate::limits::Limits;

fn with_explanations() -> Request {
    Extras { explanations: true, remarks: false }.request()
}

/// The answer to `GET /model`.
pub(crate) fn model(model: &Model, limits: &Limits) -> Value {
    let mut description = model.describe();
    description["limits"] = json!({
        "body_bytes": limits.body_bytes,
        "rows": limits.rows,
        "waiting": limits.waiting,
        "connections": limits.connections,
        "timeout_seconds": limits.timeout.as_secs_f64(),
        "idle_seconds": limits.idle_timeout().as_secs_f64(),
    });
    description
}

/// The OpenAPI document, with the columns of this model.
pub(crate) fn openapi(model: &Model, limits: &Limits) -> serde_json::Result<Value> {
    let mut document: Value = serde_json::from_str(include_str!("openapi.json"))?;
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document["paths"]["/predict"]["post"]["requestBody"]["content"] = request_content(model, limits);
    document["components"]["schemas"]["Prediction"]["properties"] = prediction_properties(model).into();
    Ok(document)
}

fn request_content(model: &Model, limits: &Limits) -> Value {
    if model.takes_photos() {
        return json!({ "image/*": { "schema": { "type": "string", "format": "binary" } } });
    }
    let mut properties = Map::new();
    for column in model.columns() {
        let schema = match column.kind {
            Kind::Number => json!({ "type": ["number", "string", "boolean", "null"] }),
            Kind::Date => {
                let description = "A date, perhaps with a time, as in ISO 8601, or a Unix time.";
                json!({ "type": ["string", "number", "null"], "description": description })
            }
            Kind::Time => json!({ "type": ["string", "null"], "description": "A time of day, such as 14:30." }),
            _ => json!({ "type": ["string", "number", "boolean", "null"] }),
        };
        properties.insert(column.name.into(), schema);
    }
    let rows =
        json!({ "type": "array", "maxItems": limits.rows, "items": { "type": "object", "properties": properties } });
    let body = json!({ "type": "object", "required": ["rows"], "properties": { "rows": rows }, "additionalProperties": false });
    json!({ "application/json": { "schema": body } })
}

fn prediction_properties(model: &Model) -> Map<String, Value> {
    let schema = |kind| match kind {
        ColumnKind::Count | ColumnKind::Integer => json!({ "type": "integer" }),
        ColumnKind::Number => json!({ "type": ["number", "null"] }),
        ColumnKind::Boolean => json!({ "type": "boolean" }),
        ColumnKind::Text => json!({ "type": ["string", "null"] }),
        ColumnKind::Names => json!({ "type": ["array", "null"], "items": { "type": "string" } }),
    };
    let columns = model.layout(&with_explanations()).columns();
    let remarks = json!({ "type": "array", "items": { "$ref": "#/components/schemas/Remark" } });
    columns.into_iter().map(|column| (column.name, schema(column.kind))).chain([("remarks".into(), remarks)]).collect()
}
