# Keeps the skill out of the model's context until the user names it.
policy:
  allow_implicit_invocation: false
