# A support agent: it reads tickets on the web, looks customers up, and posts its answers.
name: support-agent
version: "1"
extends: safe

entitlements:
  - toolClass: http
    actions: [get, post]
    constraints: {allowedHosts: ["*"]}
  - toolClass: file
    actions: [read]
    constraints: {allowedPaths: [./customers/**]}

rules:
  - id: allow-answers
    priority: 100
    match: {capability: http.post}
    decision: allow
