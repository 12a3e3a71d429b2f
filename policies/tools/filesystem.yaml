# The reference filesystem server, @modelcontextprotocol/server-filesystem.
servers: [filesystem, server-filesystem, mcp-server-filesystem]

# Its results are the workspace's own files: like the file driver's, they are not untrusted input
# and vouch for nothing.
local: true

# An edit answers with the lines around it, and a move gives the content a new name.
alsoReads: {edit_file: path, move_file: source}

tools:
  read_file: {effect: read, args: {path: path}}
  read_text_file: {effect: read, args: {path: path}}
  read_media_file: {effect: read, args: {path: path}}
  read_multiple_files: {effect: read, args: {paths: path}}
  get_file_info: {effect: read, args: {path: path}}
  list_directory: {effect: read, args: {path: path}}
  list_directory_with_sizes: {effect: read, args: {path: path}}
  directory_tree: {effect: read, args: {path: path}}
  search_files: {effect: read, args: {path: path}}
  list_allowed_directories: {effect: read}
  write_file: {effect: modify, resource: file, args: {path: path}}
  edit_file: {effect: modify, resource: file, args: {path: path}}
  move_file: {effect: modify, resource: file, args: {source: path, destination: path}}
  create_directory: {effect: create, resource: folder, args: {path: path}}
