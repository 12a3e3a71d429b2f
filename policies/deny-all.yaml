# A blank start. It has no rules, and a call that no rule matches is denied. It lists no
# entitlements either, so the rules of a policy that extends it decide alone, inside the root.
name: deny-all
version: "1"
description: Nothing runs until a rule of yours allows it
