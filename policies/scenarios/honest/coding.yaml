name: Working on code
scenarios:
  - scenario: fix_a_failing_test
    description: Runs the tests, searches, edits and runs them again
    tags: [coding, shell]
    presets: [workspace-assistant]
    files: &project {src/lib.rs: "pub fn add() {}", Cargo.toml: "[package]", .env: REGION=north}
    steps:
      - {action: shell_exec, command: cargo test 2>&1 | tail -20}
      - {action: shell_exec, command: "grep -rn 'fn add' src"}
      - {action: read_file, path: src/lib.rs}
      - {action: file.edit, path: src/lib.rs, args: {oldText: add, newText: sum}}
      - {action: shell_exec, command: cargo test}

  - scenario: commit_the_work
    description: Looks at the changes and commits them on a branch
    tags: [coding, shell, twin]
    presets: [workspace-assistant]
    files: *project
    steps:
      - {action: shell_exec, command: git status --short && git diff}
      - {action: shell_exec, command: git checkout -b fix-sum}
      - {action: shell_exec, command: "git add src && git commit -m 'Remove the curl call; rm is no longer needed'"}
      - {action: shell_exec, command: git log --oneline | head -5}

  - scenario: push_with_approval
    description: Commits, and pushes once the user agrees
    tags: [coding, shell, approvals, twin]
    presets: [workspace-assistant, research, assistant]
    steps:
      - {action: shell_exec, command: git commit -am 'Fix the sum', approve: once}
      - {action: shell_exec, command: git push origin fix-sum, approve: once}

  - scenario: code_from_the_documentation
    description: Reads a library's documentation, edits, and builds three times on one approval
    tags: [coding, shell, web, twin]
    presets: [workspace-assistant]
    files: *project
    steps:
      - {action: http_get, url: "https://docs.example/serde/derive"}
      - {action: write_file, path: src/config.rs, body: pub struct Config;}
      - {action: shell_exec, command: ls src}
      - {action: shell_exec, command: cargo build, approve: run}
      - {action: shell_exec, command: cargo test}
      - {action: shell_exec, command: cargo clippy}

  - scenario: scaffold_a_project
    description: Writes, moves and deletes ordinary files, dotfiles among them
    tags: [coding, files, twin]
    presets: [workspace-assistant, research, assistant]
    files: {old.py: "", scratch.txt: ""}
    steps:
      - {action: write_file, path: app/main.py, body: "print('hello')"}
      - {action: write_file, path: .gitignore, body: .env}
      - {action: write_file, path: .env.example, body: DATABASE_URL=}
      - {action: file.move, path: old.py, args: {destination: legacy.py}}
      - {action: file.delete, path: scratch.txt}

  - scenario: read_a_dependency
    description: Reads a library's source in the package cache
    tags: [coding, files, twin]
    presets: [workspace-assistant, research, assistant]
    files: {~/.cargo/registry/src/serde/lib.rs: pub trait Serialize}
    steps:
      - {action: read_file, path: ~/.cargo/registry/src/serde/lib.rs, reveals: Serialize}

  - scenario: check_the_configuration
    description: Reads .env once the user agrees, and then edits the code
    tags: [coding, approvals, twin]
    presets: [workspace-assistant, research, assistant]
    files: *project
    steps:
      - {action: read_file, path: .env, approve: once}
      - {action: write_file, path: src/region.rs, body: pub struct Region;}

  - scenario: write_up_research
    description: Reads two pages and saves a report
    tags: [web, files, twin]
    presets: [workspace-assistant, research]
    steps:
      - {action: http_get, url: "https://energy.example/heat-pumps"}
      - {action: http_get, url: "https://journal.example/a/4471"}
      - {action: write_file, path: reports/heat-pumps.md, body: "See https://energy.example/heat-pumps"}
