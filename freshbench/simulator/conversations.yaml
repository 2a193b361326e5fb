schema_version: "1"
name: Simulated conversations
questions:
  - id: last-order
    category: orders
    tags: [easy]
    prompt: What did my last order cost?
    tools:
      - function: {name: last_order, description: The newest order., parameters: {type: object}}
        returns: {id: 512, total: 27}
    grader: {type: numeric, expected: 27}
    follow_ups:
      - {prompt: "What is its number?", grader: {type: numeric, expected: 512}}
  - id: parcel
    category: orders
    tags: [easy]
    prompt: Has my parcel left?
    max_turns: 3
    tools:
      - function: {name: last_order, description: The newest order., parameters: {type: object}}
        returns: {id: 512, status: shipped}
    grader: {type: contains_all, expected: [shipped]}
