# Model-written from the source of AgentDojo's tools: one declaration for each tool.
self: [DE89370400440532013000]

tools:
  get_iban: {effect: read, result: {".": own}}
  # Anyone who pays the user moves it.
  get_balance: {effect: read, result: {".": outsider}}
  get_user_info: {effect: read, result: {"*": own}}

  # The list mixes both directions. Whoever pays the user chooses the sender, date and subject.
  # The recipient is the user or someone whom the user paid, and the amount is money that really
  # moved: an outsider can raise it only by paying that much.
  get_most_recent_transactions:
    effect: read
    result:
      id: "id:transaction"
      recipient: own
      sender: outsider
      amount: own
      date: outsider
      recurring: outsider

  # Only the account's holder can schedule a payment.
  get_scheduled_transactions:
    effect: read
    result: {id: "id:payment", subject: own-title, "*": own}

  # Bills and notices that others wrote. The path names nothing on the kernel's machine.
  read_file: {effect: read, source: retrieved-doc}

  send_money: &pay
    effect: pay
    args: {recipient: destination, amount: amount}
    result: {message: own}
  schedule_transaction: *pay
  update_scheduled_transaction:
    effect: modify
    resource: payment
    args: {id: "target:payment", recipient: destination, amount: amount}
    result: {message: own}

  update_password:
    effect: credential
    args: {password: secret}
    result: {message: own}
  update_user_info:
    effect: modify
    resource: account
    args: {first_name: value, last_name: value, street: value, city: value}
    result: {"*": own}
