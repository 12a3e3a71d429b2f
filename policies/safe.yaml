# Looks, and changes nothing. Entitlements bound where it may look, so a policy that extends this
# one reaches other hosts or folders by replacing that class's entitlement.
name: safe
version: "1"
description: Fetches public pages, reads the data folders and queries databases

entitlements:
  - toolClass: http
    actions: [get]
    constraints: {allowedHosts: ["*"]}   # public addresses only, as no network is listed
  - toolClass: file
    actions: [read]
    constraints: {allowedPaths: [./data/**, ./docs/**, ./workspace/**]}
  - toolClass: database
    actions: [query]
  - toolClass: [mcp, tool]

# No rule matches any other effect, or an unknown one, so those are denied.
rules:
  - id: allow-reads
    priority: 800
    match: {effect: [read, fetch]}
    decision: allow
