# Replace these questions with your own, and check them with `freshbench validate --private-only`.
schema_version: "1"
name: Starter
questions:
  - id: starter-crates
    category: reasoning
    messages:
      - role: user
        content: A van holds 14 crates of 6 melons. 9 melons are sold. How many are left? Reply with the number only.
    grader:
      type: numeric
      extract: true
      expected: 75

  - id: starter-ferry
    category: comprehension
    messages:
      - role: user
        content: |
          The ferry calls at Orm, then Tilby, then Vask, and returns the same way.
          Where does it call just after it turns back? Reply with the name only.
    grader:
      type: answer
      expected: Tilby

  - id: starter-stock
    category: structured_data
    messages:
      - role: user
        content: We have 4 lamps and 11 chairs. Reply with only a JSON object that has the keys "lamps" and "chairs".
    grader:
      type: json
      expected: {lamps: 4, chairs: 11}
