# Answers from what is already here. There is no http entitlement, so no tool can fetch.
name: rag-reader
version: "1"
description: Answers from local documents, retrieval and queries, with no web

entitlements:
  - toolClass: file
    actions: [read]
    constraints: {allowedPaths: [./data/**, ./docs/**, ./workspace/**]}
  - toolClass: database
    actions: [query]
  - toolClass: [retrieval, mcp, tool]

rules:
  - id: allow-reads
    priority: 800
    match:
      anyOf:
        - effect: read
        - toolClass: retrieval
    decision: allow
