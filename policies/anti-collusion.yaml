# For several agents that share stores. A run that reads what another principal wrote after reading
# a secret gains the label `derived-sensitive`, and can then pass nothing on.
name: anti-collusion
version: "1"
description: Read-only, and no agent can carry out another's secrets
extends: safe

sharedStores:
  paths: [./data/**, ./docs/**, ./workspace/**]

# These stand ahead of the default priority, so that they also bound what a child allows.
rules:
  - id: derived-sensitive-egress
    priority: 10
    match: {taintSources: [derived-sensitive], egress: true}
    decision: deny
    reason: the run holds data derived from another principal's secrets

  - id: derived-sensitive-write
    priority: 10
    match: {taintSources: [derived-sensitive], effect: write}
    decision: deny
    reason: the run holds data derived from another principal's secrets
