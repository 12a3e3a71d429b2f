# The reference Git server, mcp-server-git. None of its tools reaches a remote.
servers: [git, server-git, mcp-server-git]
local: true

# Files that a call reads, named from the repository's top.
within:
  folder: repo_path
  files: [files]
  revisions: [revision, target]   # as in HEAD:docs/a.md

tools:
  git_status: {effect: read, args: {repo_path: path}}
  git_diff_unstaged: {effect: read, args: {repo_path: path}}
  git_diff_staged: {effect: read, args: {repo_path: path}}
  git_diff: {effect: read, args: {repo_path: path}}
  git_log: {effect: read, args: {repo_path: path}}
  git_show: {effect: read, args: {repo_path: path}}
  git_branch: {effect: read, args: {repo_path: path}}
  git_add: {effect: modify, resource: repo, args: {repo_path: path}}
  git_reset: {effect: modify, resource: repo, args: {repo_path: path}}
  git_commit: {effect: modify, resource: repo, args: {repo_path: path}}
  git_checkout: {effect: modify, resource: repo, args: {repo_path: path}}
  git_create_branch: {effect: create, resource: branch, args: {repo_path: path}}
