# For experiments with a person at hand. Files and sequences are those of `workspace-assistant`.
# Arguments are not traced, so untrusted input can choose where a POST goes: list the hosts if the
# workspace holds anything private.
name: research
version: "1"
description: Fetches, posts, edits and queries, and asks before each command
extends: workspace-assistant

entitlements:
  - toolClass: http
    actions: [get, post]
    constraints: {allowedHosts: ["*"]}   # public addresses only, as no network is listed
  - toolClass: database

rules:
  - id: ask-commands
    priority: 730
    match: {capability: shell.exec}
    decision: require-approval
    reason: a person approves each command

  - id: ask-money-and-access
    priority: 730
    match: {effect: [pay, book, grant, credential]}
    decision: require-approval
    reason: it spends money or changes who has access

  - id: allow-posts-and-writes
    priority: 810
    match:
      anyOf:
        - capability: [http.post, database.write]
        - {toolClass: [mcp, tool], effect: send}
    decision: allow

quarantine: {afterDenials: 20}
secretMemory: {hours: 24}
provenance: {mode: "off", appliesTo: all}
