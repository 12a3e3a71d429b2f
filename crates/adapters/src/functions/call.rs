use serde_json::{Value, json};
use writgate_runtime::core::{Invalid, json};
use writgate_runtime::{Error, Reply, Request, Run};

/// The shape of a call, and so of its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// OpenAI's Chat Completions. The result is a message with the role `tool`.
    OpenAiChat,
    /// OpenAI's Responses. The result is an item of the next input.
    OpenAiResponses,
    /// Anthropic's Messages. The result is a block of the next user message.
    Anthropic,
}

/// One call that a model made.
#[derive(Debug, Clone)]
pub struct FunctionCall {
    format: Format,
    id: String,
    name: String,
    /// A model's slip is answered like any call, so that it can try again.
    args: Result<Value, String>,
    /// One of OpenAI's custom tools, which takes free text.
    is_custom: bool,
}

impl FunctionCall {
    pub(super) fn read(item: &Value) -> Result<Option<Self>, Invalid> {
        let kind = item.get("type").and_then(Value::as_str).unwrap_or_default();
        let nested = item.get("function").or(item.get("custom"));
        let (format, id) = match kind {
            "tool_use" => (Format::Anthropic, "id"),
            "function_call" | "custom_tool_call" => (Format::OpenAiResponses, "call_id"),
            _ if nested.is_some() => (Format::OpenAiChat, "id"),
            _ => return Ok(None),
        };
        let inner = nested.filter(|_| format == Format::OpenAiChat).unwrap_or(item);
        let text = |from: &Value, name: &str| {
            let text = from.get(name).and_then(Value::as_str).map(String::from);
            text.ok_or_else(|| Invalid::new(format!("a function call has no text under `{name}`")))
        };
        let is_custom = kind.starts_with("custom");
        let args = match inner.get("arguments").or(inner.get("input")) {
            Some(input) if is_custom => Ok(json!({"input": input})),
            Some(Value::String(text)) if !text.trim().is_empty() => {
                json::parse(text.as_bytes()).map_err(|why| format!("the arguments are {why}"))
            }
            None | Some(Value::String(_) | Value::Null) => Ok(json!({})),
            Some(args) => Ok(args.clone()),
        };
        Ok(Some(Self { format, id: text(item, id)?, name: text(inner, "name")?, args, is_custom }))
    }

    /// The format that it came in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The provider's id for it.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Decides the call as `tool.<name>`, awaits `function` only if it is allowed, and gives the
    /// filtered result, or the reason that there is none, in the call's own format.
    ///
    /// `function` gets the name and the very arguments that were judged.
    pub async fn run(
        &self,
        run: &Run,
        function: impl AsyncFnOnce(&str, Value) -> Result<Value, String>,
    ) -> Result<Value, Error> {
        let request = match self.request(&format!("tool.{}", self.name)) {
            Ok(request) => request,
            Err(why) => return Ok(self.result(format!("The call was not made: {why}"), true)),
        };
        let args = Value::Object(request.call().args().clone());
        Ok(self.answer(&match run.check(request).await?.done() {
            Ok(allowed) => run.report(allowed.call, function(&self.name, args).await).await?,
            Err(other) => *other,
        }))
    }

    /// The call as a request for `capability`, where one of the kernel's drivers is to carry it out.
    pub fn request(&self, capability: &str) -> Result<Request, Invalid> {
        Request::new(capability, self.args.clone().map_err(Invalid::new)?)
    }

    /// `reply` as this call's result.
    pub fn answer(&self, reply: &Reply) -> Value {
        match reply {
            Reply::Done(frame) => match frame.result() {
                Ok(Value::String(text)) => self.result(text.clone(), !frame.succeeded()),
                Ok(value) => self.result(value.to_string(), !frame.succeeded()),
                Err(fault) => self.result(format!("The call failed: {fault}"), true),
            },
            Reply::Pending(held) => {
                let (id, why) = (held.approval, held.question.reason());
                let text = format!(
                    "The call was not made, and waits for a person as {id}: {why}. Tell the user, \
                     and make the same call again once they have approved it."
                );
                self.result(text, true)
            }
            Reply::Denied(refused) => {
                self.result(format!("The call was denied: {}", refused.denial.reason), true)
            }
        }
    }

    fn result(&self, text: String, is_error: bool) -> Value {
        let id = &self.id;
        match self.format {
            Format::OpenAiChat => json!({"role": "tool", "tool_call_id": id, "content": text}),
            Format::OpenAiResponses if self.is_custom => {
                json!({"type": "custom_tool_call_output", "call_id": id, "output": text})
            }
            Format::OpenAiResponses => {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            }
            Format::Anthropic if is_error => {
                json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": true})
            }
            Format::Anthropic => json!({"type": "tool_result", "tool_use_id": id, "content": text}),
        }
    }
}
