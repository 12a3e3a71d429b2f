//! The `/v1` routes.

pub(crate) mod approvals;
mod calls;
mod capabilities;
mod handles;
mod orders;
mod oversight;
mod receipts;
mod runs;
pub(crate) mod wire;

use crate::intake::Needs;
use crate::route::{Field, Route};

const MODES: &str = "content|summary|table|handle_only|raw";
const PROMPT: Field = ("prompt?", "string", "The user's own words");
const SCOPE: Field = ("scope?", "any[]", "The effects that the user asked for");
const TOOLS: Field =
    ("tools?", "object[]", "The host's tools: {name, description, inputSchema, declaration}");
const REASON: &[Field] = &[("reason?", "string", "Why, for the record")];
const CAPABILITY: Field = ("capability", "string", "Such as file.read");
const CONSTRAINTS: Field = ("constraints?", "object", "Narrower bounds than the entitlement's");
const JUSTIFICATION: Field = ("justification?", "string", "Why it is needed");
const CALL: &[Field] = &[
    CAPABILITY,
    ("args?", "object", "Its arguments"),
    ("token?", "string", "A grant to spend"),
    ("mode?", MODES, "The form of the frame"),
    ("labels?", "any[]", "Input that the kernel did not see, such as email"),
    CONSTRAINTS,
    JUSTIFICATION,
    ("intent?", "any", "What the call is for"),
    ("evidence?", "any", "What it rests on"),
];

pub(crate) fn routes() -> Vec<Route> {
    let own = vec![
        Route::post("/v1/runs", Needs::Host, runs::open)
            .about("Open a run")
            .takes(&[
                ("principalId?", "string", "Needed with the shared token"),
                PROMPT,
                SCOPE,
                TOOLS,
            ])
            .gives(201, "Opened"),
        Route::get("/v1/runs/{run}", Needs::Anyone, runs::show)
            .about("Look at a run")
            .gives(200, "Run"),
        Route::post("/v1/runs/{run}/turns", Needs::Host, runs::turn)
            .about("Add a turn of the user's")
            .takes(&[PROMPT, SCOPE, TOOLS])
            .gives(200, "Run"),
        Route::post("/v1/runs/{run}/children", Needs::Host, runs::child)
            .about("Open a child run")
            .takes(&[
                (
                    "entitlements?",
                    "object[]",
                    "All that it may do: {toolClass, actions, constraints}",
                ),
                ("prompt?", "string", "Its task. A model wrote that, so it vouches for nothing"),
                TOOLS,
            ])
            .gives(201, "Opened"),
        Route::post("/v1/runs/{run}/usage", Needs::Host, runs::usage)
            .about("Add what the model has used")
            .takes(&[("tokens?", "integer", "Further tokens"), ("cost?", "number", "Further cost")])
            .gives(200, "Reply"),
        Route::post("/v1/runs/{run}/end", Needs::HostOrOperator, runs::end)
            .about("End a run")
            .takes(REASON)
            .gives(200, "Run"),
        Route::post("/v1/runs/{run}/quarantine", Needs::Operator, runs::quarantine)
            .about("Quarantine a run")
            .takes(REASON)
            .gives(200, "Run"),
        Route::post("/v1/runs/{run}/halt", Needs::Operator, runs::halt)
            .about("Halt a run")
            .takes(REASON)
            .gives(200, "Run"),
        Route::post("/v1/runs/{run}/calls", Needs::Agent, calls::call)
            .query(receipts::QUERY)
            .about("Decide a call, and carry it out")
            .takes(CALL)
            .gives(200, "Reply"),
        Route::post("/v1/runs/{run}/checks", Needs::Agent, calls::check)
            .query(receipts::QUERY)
            .about("Decide a call that the caller will carry out")
            .takes(CALL)
            .gives(200, "Reply"),
        Route::post("/v1/runs/{run}/calls/{call}/result", Needs::Host, calls::result)
            .about("Report what an allowed check returned")
            .takes(&[
                ("result?", "any", "What came back"),
                ("error?", "any", "Or how it failed"),
                ("mode?", MODES, "The form of the frame, if not the check's"),
            ])
            .gives(200, "Reply"),
        Route::post("/v1/runs/{run}/grants", Needs::Agent, calls::grant)
            .about("Ask for a grant")
            .takes(&[
                CAPABILITY,
                CONSTRAINTS,
                ("args?", "object", "Binds it to one call with these arguments"),
                ("maxCalls?", "integer", "How many uses"),
                ("ttlSeconds?", "number", "How long it lasts"),
                JUSTIFICATION,
            ])
            .gives(200, "Reply"),
    ];
    let others = [
        approvals::routes,
        handles::routes,
        capabilities::routes,
        orders::routes,
        oversight::routes,
    ];
    own.into_iter().chain(others.into_iter().flat_map(|part| part())).collect()
}
