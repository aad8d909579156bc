//! Holds responses to the OpenAPI document. It is stricter than a client need be: a field that the document
//! does not describe fails too.

use harness::Response;
use serde_json::Value;

pub struct Document(pub Value);

impl Document {
    /// The body, if the document allows it as the answer to `path`, which is relative to `/api/v1`.
    #[track_caller]
    pub fn checked(&self, path: &str, response: &Response) -> Value {
        let operation = &self.0["paths"][path.split('?').next().unwrap()]["get"];
        let described = self.resolve(&operation["responses"][response.status.to_string()]);
        let schema = &described["content"][response.header("content-type").unwrap()]["schema"];
        let body = response.json();
        if let Err(error) = self.check(schema, &body) {
            panic!("{path} gave {}, against the document: {error}", response.status);
        }
        body
    }

    pub fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        value["$ref"].as_str().map_or(value, |link| self.0.pointer(&link[1..]).expect(link))
    }

    fn check(&self, schema: &Value, value: &Value) -> Result<(), String> {
        let schema = self.resolve(schema);
        if let Some(options) = schema["oneOf"].as_array() {
            let errors: Vec<_> =
                options.iter().filter_map(|option| self.check(option, value).err()).collect();
            return if errors.len() + 1 == options.len() { Ok(()) } else { Err(errors.join(", and ")) };
        }
        let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let is_listed = schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value));
        if !is_listed || !types.iter().any(|kind| has_type(value, kind)) {
            return Err(format!("{value} does not fit {schema}"));
        }
        let mut required = schema["required"].as_array().into_iter().flatten();
        if let Some(missing) = required.find(|name| value.get(name.as_str().unwrap()).is_none()) {
            return Err(format!("{missing} is missing"));
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            let described = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            self.check(described, field).map_err(|error| format!("{name}: {error}"))?;
        }
        value.as_array().into_iter().flatten().try_for_each(|item| self.check(&schema["items"], item))
    }
}

fn has_type(value: &Value, kind: &Value) -> bool {
    match kind.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => false,
    }
}
