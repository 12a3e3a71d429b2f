# For an agent that works through APIs and databases. It has no files and no shell. After untrusted
# input, provenance holds any call whose destination or target the user did not choose.
name: automation-agent
version: "1"
description: Calls APIs and writes databases, with every argument traced

entitlements:
  - toolClass: http
    constraints: {allowedHosts: ["*"]}   # public addresses only, as no network is listed
  - toolClass: [database, memory, mcp, tool]

rules:
  - id: ask-unknown-effects
    priority: 730
    match: {effect: unknown}
    decision: require-approval
    reason: nothing says what this tool does, until it is declared under `tools`

  # Every effect but `execute`.
  - id: allow-apis
    priority: 800
    match: {effect: [read, fetch, send, write, pay, book, grant, credential]}
    decision: allow

provenance: {mode: strict, appliesTo: all}

sequences:
  # A sequence and not a rule, so that it cannot turn a denial into a question.
  derived_sensitive_egress:
    steps: [{taintSources: [derived-sensitive]}, {egress: true}]
    decision: require-approval
    reason: the run holds data derived from another principal's secrets
