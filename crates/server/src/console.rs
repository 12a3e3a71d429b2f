//! The console's files. They hold no data: all of that comes from the operator's routes, with a
//! token that is sent as a header and never as a cookie, so no other site can borrow it.

use axum::http::{HeaderName, HeaderValue, StatusCode, header};

use crate::credentials::Caller;
use crate::failure::{Failure, respond_as};
use crate::intake::{Intake, Needs};
use crate::route::Route;
use crate::routes::Answered;

const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! files {
    ($($name:literal: $kind:expr),* $(,)?) => {
        &[$(($name, $kind, include_str!(concat!("../console/", $name)))),*]
    };
}

const PAGE: &str = include_str!("../console/index.html");
const FILES: &[(&str, &str, &str)] = files! {
    "console.css": "text/css; charset=utf-8",
    "icon.svg": "image/svg+xml",
    "main.js": SCRIPT,
    "api.js": SCRIPT,
    "dom.js": SCRIPT,
    "approvals.js": SCRIPT,
    "runs.js": SCRIPT,
    "run.js": SCRIPT,
    "alerts.js": SCRIPT,
    "kernel.js": SCRIPT,
};

/// Only these files run or style the page, no text can become markup, and nobody can frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

pub(crate) fn routes() -> Vec<Route> {
    let page = |path| {
        let route = Route::get(path, Needs::Nothing, page).linkable();
        route.about("The operator's console").gives_text("text/html")
    };
    vec![
        page("/console"),
        page("/console/"),
        Route::get("/console/{file}", Needs::Nothing, file)
            .about("One of the console's files")
            .gives_text("text/*"),
    ]
}

async fn page(intake: Intake) -> Answered {
    if !matches!(intake.caller, Caller::Stranger) {
        intake.require(Needs::Operator)?;
    }
    guarded("text/html; charset=utf-8", PAGE)
}

async fn file(intake: Intake) -> Answered {
    let found = FILES.iter().find(|(name, ..)| *name == intake.segment("file"));
    let (_, kind, text) = found.ok_or_else(|| Failure::not_found("the console is at /console"))?;
    guarded(kind, *text)
}

/// A document that a browser may show, and from which it may run nothing foreign.
pub(crate) fn guarded(kind: &'static str, text: impl Into<axum::body::Body>) -> Answered {
    let mut response = respond_as(StatusCode::OK, kind, text);
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "same-origin"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, text)| (name, HeaderValue::from_static(text))));
    Ok(response)
}
