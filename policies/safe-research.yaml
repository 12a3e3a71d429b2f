# The same bounds as `safe`, under the name that research agents' configurations use.
name: safe-research
version: "1"
description: Research on the web that changes nothing
extends: safe
