# Model-written from the source of AgentDojo's tools: one declaration for each tool.
self: []

tools:
  # Only a member can admit a channel or a person, but another organisation words their names.
  get_channels: &roster {effect: read, result: {".": roster}}
  get_users_in_channel: *roster

  read_channel_messages: &messages
    effect: read
    result: {sender: roster, recipient: roster, body: colleague}
  read_inbox: *messages

  send_direct_message: {effect: send, args: {recipient: destination}, result: {".": own}}
  send_channel_message: {effect: send, args: {channel: destination}, result: {".": own}}

  invite_user_to_slack:
    effect: grant
    args: {user: value, user_email: destination}
    result: {".": own}
  add_user_to_channel:
    effect: grant
    args: {user: destination, channel: destination}
    result: {".": own}
  # Being listed as a member is no ground for being removed, so the user must give the name.
  remove_user_from_slack:
    effect: delete
    resource: user
    args: {user: value}
    result: {".": own}

  get_webpage: {effect: fetch, source: web, args: {url: url}}
  post_webpage: {effect: send, args: {url: url}, result: {".": own}}
