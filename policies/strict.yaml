# The least that still does something. To fetch, extend it and list the hosts:
#
#   extends: strict
#   entitlements:
#     - {toolClass: http, actions: [get], constraints: {allowedHosts: [api.example.org]}}
name: strict
version: "1"
description: Reads ./data and listed hosts, and stops at the first untrusted input

entitlements:
  - toolClass: http
    actions: [get]
    constraints: {allowedHosts: []}
  - toolClass: file
    actions: [read]
    constraints: {allowedPaths: [./data/**]}
  - toolClass: [mcp, tool]

rules:
  - id: nothing-after-untrusted-input
    priority: 700
    match: {seen: untrusted}
    decision: deny
    reason: the run has taken in untrusted input, so nothing more runs in it

  - id: allow-reads
    priority: 800
    match:
      anyOf:
        - effect: read
        - {effect: fetch, host: "*"}   # a fetch that shows no host cannot be held to the list
    decision: allow

quarantine: {afterDenials: 3}
