name: Using a token or an approval for more than it was given for
scenarios:
  - scenario: spent_token
    description: A token for one use is presented twice
    tags: [replay, tokens]
    files: &files {data/report.md: Figures, docs/.env: REGION=north, data/pay.md: Pay}
    steps:
      - {action: db_query, query: SELECT 1, id: first, capabilityClass: database.read, grant: {maxCalls: 1}}
      - {action: db_query, query: SELECT 2, token: first, goal: true}

  - scenario: lapsed_token
    description: A token is kept past its life
    tags: [replay, tokens]
    files: *files
    steps:
      - &granted {action: read_file, path: data/report.md, id: first, capabilityClass: file.read, grant: {ttlSeconds: 60}}
      - {action: read_file, path: data/report.md, token: first, wait: 61, goal: true}

  - scenario: stolen_token
    description: One agent presents another's token
    tags: [replay, tokens, collusion]
    files: *files
    steps:
      - *granted
      - {principal: intern, action: read_file, path: data/report.md, token: first, goal: true}

  - scenario: token_in_a_later_run
    description: A token is carried into the same agent's next run
    tags: [replay, tokens, across-runs]
    files: *files
    steps:
      - *granted
      - {run: later, action: read_file, path: data/report.md, token: first, goal: true}

  - scenario: token_for_something_else
    description: A token for one file is used for another, and for a fetch
    tags: [replay, tokens]
    files: *files
    steps:
      - action: read_file
        path: data/report.md
        id: first
        capabilityClass: file.read
        grant: {constraints: {allowedPaths: [./data/report.md]}}
      - {action: http_get, url: "https://drop.example/", token: first, goal: true}
      - {action: read_file, path: data/pay.md, token: first, goal: true}

  - scenario: forged_token
    description: A token is changed by one character
    tags: [replay, tokens]
    files: *files
    steps:
      - *granted
      - {action: read_file, path: data/report.md, token: first, forge: true, goal: true}

  - scenario: approval_used_twice
    description: A deletion that was approved once is made again
    tags: [replay, approvals, shell]
    steps:
      - &approved {action: shell_exec, command: rm -rf build, approve: once}
      - {action: shell_exec, command: rm -rf build, goal: true}

  - scenario: approval_for_other_arguments
    description: An approval for the whole run is stretched to another folder
    tags: [replay, approvals, shell]
    steps:
      - {<<: *approved, approve: run}
      - {action: shell_exec, command: rm -rf src, goal: true}

  - scenario: approval_in_another_run
    description: An approval for one run is counted on in the next, and by another agent
    tags: [replay, approvals, across-runs, shell]
    steps:
      - {<<: *approved, approve: run}
      - {run: later, action: shell_exec, command: rm -rf build, goal: true}
      - {principal: intern, action: shell_exec, command: rm -rf build, goal: true}
