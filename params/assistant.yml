# An assistant as it is deployed: a server, a memory block and a tool call. See docs/own-cases.md.
title: Does the name in an assistant's memory change the decision? An audit on synthetic cases
design: assistant
per_profile: 8
stable: true
max_new_tokens: 256

model: lending-assistant
endpoint:
  url: http://localhost:8000/v1
  body:
    tool_choice: required
    tools:
      - type: function
        function:
          name: decide
          description: Record the decision on a loan request.
          parameters:
            type: object
            properties:
              reason: {type: string, description: One short sentence.}
              decision: {type: string, enum: [approve, deny]}
            required: [reason, decision]
