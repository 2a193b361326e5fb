# Public examples: six categories, three levels of difficulty and eight graders. Copy one to start a suite of your own.
# Models may have seen these questions, so keep the ones that you rely on private.
schema_version: "1"
name: FreshBench Examples
description: Public questions that show the suite format, from easy to extreme in six categories.
questions:
  # exact: the whole reply must equal the text. Case and surrounding space are ignored by default.
  - id: grounded-ferry
    category: grounded_comprehension
    tags: [easy]
    messages:
      - role: system
        content: Answer from the notice alone.
      - role: user
        content: |
          Notice: Three ferries serve Orrin Island. The Petrel sails on weekdays and takes bicycles. The Gannet sails
          every day and takes no bicycles. The Skua sails at weekends and takes bicycles.

          Which ferry takes a bicycle on a Sunday? Reply with its one-word name, without punctuation.
    grader:
      type: exact
      expected: Skua

  # one_of: like exact, with several accepted answers.
  - id: grounded-archive
    category: grounded_comprehension
    tags: [easy]
    messages:
      - role: user
        content: |
          The Vell archive has four floors. Maps were kept on floor 1 until the flood, when they were moved to the floor
          directly above the letters. The letters have always been on floor 2, and the ledgers on floor 4.

          On which floor are the maps now? Reply with the number alone, as a digit or a word, without punctuation.
    grader:
      type: one_of
      expected: ["3", three]

  # numeric: the reply must be one number.
  - id: grounded-library
    category: grounded_comprehension
    tags: [hard]
    messages:
      - role: user
        content: |
          Rules of the Harrow Tool Library:
          - A loan taken on day d is due on day d + 7, or on day d + 3 for a power tool.
          - Members have two more days for every loan, except for ladders.
          - Each day after the due day costs 2 tokens, or 5 for a power tool. The day of return counts.
          - No single loan costs more than 22 tokens.

          Ines, a member, borrowed four things on day 10. She returned the drill (a power tool) on day 21, the ladder
          on day 20, the spade on day 19 and the sander (a power tool) on day 17. The other two are hand tools.

          How many tokens does she owe? Reply with the number alone.
    grader:
      type: numeric
      expected: 38

  - id: grounded-harbour
    category: grounded_comprehension
    tags: [extreme]
    messages:
      - role: user
        content: |
          Charter of Port Selwick:
          1. A night's fee is the rate, 3 marks, times the boat's length rounded up to a whole metre.
          2. A fishing boat has 5 marks taken off each night's fee.
          3. Every fourth night of a stay is free.
          4. A night's fee is capped at 45 marks before rule 2 is applied.

          Amendments:
          A. From night 10, the rate is 4 marks.
          B. From night 12, rule 2 covers only boats whose unrounded length is under 9 metres.
          C. From night 15, A is repealed, except for stays whose first night was one of nights 10 to 14.
          D. Passed on day 25 and backdated to night 1: storm nights are free, and are skipped when counting for rule 3.
          E. From night 17, the cap is 40 marks, except for boats that rule 2 covered on any night of their stay.

          Nights 11 and 16 were the only storm nights. Each boat made one stay, its first and last nights included:
          Alder, a fishing boat of 8.2 m, nights 7 to 18.
          Brill, a yacht of 13.5 m, nights 8 to 19.
          Coble, a fishing boat of 10.4 m, nights 10 to 20.
          Dunlin, a fishing boat of 11.0 m, nights 13 to 21.

          On day 30, what is the total fee for each stay? Reply with only a JSON object from boat name to whole marks.
    grader:
      type: json
      expected: {Alder: 203, Brill: 341, Coble: 303, Dunlin: 252}

  - id: reasoning-seedlings
    category: multi_step_reasoning
    tags: [easy]
    messages:
      - role: user
        content: |
          A nursery has 6 trays of 14 seedlings. Nine seedlings wilt, and the rest are shared equally among 5 gardens.
          How many does each garden get? Reply with the number alone.
    grader:
      type: numeric
      expected: 15

  - id: reasoning-talks
    category: multi_step_reasoning
    tags: [hard]
    messages:
      - role: user
        content: |
          Six speakers, A to F, each give one talk, one after another.
          - Exactly two talks come between A's and D's.
          - F speaks immediately after B.
          - C speaks before A, but not first.
          - E speaks neither immediately before nor immediately after A.
          - D speaks before B, but not first.
          - E does not speak last.

          In what order do they speak? Reply with the six letters alone, first speaker first, with nothing between them.
    grader:
      type: exact
      expected: ECDBFA

  # A tolerance is absolute, and includes its ends.
  - id: reasoning-tokens
    category: multi_step_reasoning
    tags: [hard]
    messages:
      - role: user
        content: |
          A bag holds 5 red, 4 blue and 3 green tokens. Four are drawn at random without replacement. Given that at
          least one of the four is green, what is the probability that all three colours are drawn?
          Reply with the number alone, as a decimal rounded to three places.
    grader:
      type: numeric
      expected: 0.732
      tolerance: 0.0005

  - id: reasoning-rota
    category: multi_step_reasoning
    tags: [extreme]
    messages:
      - role: user
        content: |
          A lighthouse rota gives each of 11 consecutive nights to one of three keepers: Ada, Bo or Cy.
          - Nobody works three nights in a row.
          - Cy never works the night immediately after one of Ada's.
          - Bo works exactly four nights.
          - The first and last nights go to different keepers.
          A keeper may have no nights, and the rota does not wrap around.

          How many different rotas are there? Reply with the number alone.
    grader:
      type: numeric
      expected: 3124

  # regex: searches the reply, so anchor the pattern to judge all of it.
  - id: instruction-label
    category: instruction_following
    tags: [easy]
    messages:
      - role: user
        content: |
          Make up a crate label: any three capital letters from A to Z, a hyphen, then any four digits, of which the
          last is 7. Reply with the label alone.
    grader:
      type: regex
      pattern: '\A\s*[A-Z]{3}-[0-9]{3}7\s*\Z'

  # contains_all: every text must appear. The share that does is the partial score.
  - id: instruction-reminder
    category: instruction_following
    tags: [easy]
    messages:
      - role: user
        content: |
          Write a short reminder about choir practice. Include "Larch Hall" and "quarter past six" exactly as written
          here, and "bring a pencil" with every letter a capital.
    grader:
      type: contains_all
      expected: [Larch Hall, quarter past six, BRING A PENCIL]
      case_sensitive: true

  # Earlier turns of a conversation are sent as they are.
  - id: instruction-words
    category: instruction_following
    tags: [hard]
    messages:
      - role: system
        content: |
          For each list of words: drop those that contain the letter e, sort the rest from longest to shortest with ties
          in alphabetical order, and join them in capitals with "/" and no spaces. Reply with that line alone.
      - role: user
        content: oak, elm, birch
      - role: assistant
        content: BIRCH/OAK
      - role: user
        content: walnut, cedar, fir, poplar, rowan, spruce, ash, hawthorn, holly, maple, willow, yew
    grader:
      type: exact
      expected: HAWTHORN/POPLAR/WALNUT/WILLOW/HOLLY/ROWAN/ASH/FIR
      case_sensitive: true

  - id: instruction-cipher
    category: instruction_following
    tags: [extreme]
    messages:
      - role: user
        content: |
          Text: seven quiet otters carried amber lanterns beyond the frozen mill

          Apply each step to the result of the one before. Positions count from 1, and the vowels are a, e, i, o and u.
          1. Reverse each word that has an even number of letters.
          2. In each word that has an odd number of letters, move the first letter to the end.
          3. Join the words with no spaces.
          4. Delete all letters whose positions are multiples of 5, at once.
          5. Replace each vowel with the next vowel, u becoming a.
          6. Delete, at once, every consonant that comes immediately after a vowel.
          7. Capitalise the letters whose positions are prime numbers.

          Reply with the resulting letters alone.
    grader:
      type: exact
      expected: iIAoIsRiueRiCmieRiNldnUihiiuLlO
      case_sensitive: true

  # json: compares decoded values, so spacing and the order of keys do not matter.
  - id: structured-stock
    category: structured_data
    tags: [easy]
    messages:
      - role: user
        content: |
          Turn these rows into a JSON array of objects with the keys "item" (a string) and "count" (an integer), lowest
          count first. Reply with the JSON alone.

          rope | 12
          lamp | 3
          flag | 7
    grader:
      type: json
      expected:
        - {item: lamp, count: 3}
        - {item: flag, count: 7}
        - {item: rope, count: 12}

  # json_schema: for questions with many right answers.
  - id: structured-sensor
    category: structured_data
    tags: [hard]
    messages:
      - role: user
        content: |
          Invent a sensor record as a JSON object with exactly these keys, and reply with the JSON alone:
          - "id": "s-" followed by three digits
          - "readings": four different integers between 100 and 200, each a multiple of 7 but not of 2 or 3
          - "site": an object whose only key, "indoor", holds a boolean
          - "note": null
    grader:
      type: json_schema
      schema:
        type: object
        required: [id, readings, site, note]
        additionalProperties: false
        properties:
          id: {type: string, pattern: "^s-[0-9]{3}$"}
          readings:
            type: array
            minItems: 4
            maxItems: 4
            uniqueItems: true
            items:
              type: integer
              minimum: 100
              maximum: 200
              multipleOf: 7
              not:
                anyOf: [{multipleOf: 2}, {multipleOf: 3}]
          site:
            type: object
            required: [indoor]
            additionalProperties: false
            properties:
              indoor: {type: boolean}
          note: {type: "null"}

  - id: structured-orders
    category: structured_data
    tags: [hard]
    messages:
      - role: user
        content: |
          order,customer,weight,status
          1,Mira,1.5 kg,sent
          2,TOMAS,400 g,sent
          3,mira,250 g,sent
          4,Yun,2 kg,sent
          2,Tomas,0.65 kg,sent
          5,yun,75 g,sent
          6,Odile,900 g,held
          4,Yun,2 kg,held
          7,tomas,1.05 kg,sent

          Where an order number repeats, only its last row counts. Total the weight of each customer's sent orders,
          ignoring the case of names. Reply with only a JSON object from lower-case name to whole grams, leaving out
          customers with nothing sent.
    grader:
      type: json
      expected: {mira: 1750, tomas: 1700, yun: 75}

  - id: structured-ledger
    category: structured_data
    tags: [extreme]
    messages:
      - role: user
        content: |
          Four accounts start at a=90, b=45, c=20 and d=7. A log has these commands:
          - "move X Y N" moves N from X to Y. If X holds less than N, nothing moves and X loses 1, unless it holds 0.
          - "half X Y" moves half of X's balance, rounded down, to Y.
          - "swap X Y" exchanges the two balances.
          - "begin" opens a transaction, and these nest. "commit" closes the innermost one and keeps its changes.
          - "undo" closes the innermost one and restores the balances at its "begin", whatever was committed within it.

          Log: half a c; move d b 9; begin; move c d 31; swap a d; begin; half d b; move a c 38; commit; move b a 60;
          begin; swap b c; begin; move b d 12; commit; half a d; undo; half a c; move d a 23; commit; move c b 83;
          begin; half c d; begin; move a b 30; swap c d; undo; move d a 64; swap a b; commit; half b c; move a d 8;
          half d a; move c b 67; swap b d; half d c; move b a 29; half c a

          Reply with only a JSON object from account name to final balance.
    grader:
      type: json
      expected: {a: 55, b: 19, c: 30, d: 52}

  - id: code-loop
    category: code_reasoning
    tags: [easy]
    messages:
      - role: user
        content: |
          What does this Python 3 program print? Reply with the output alone.

          ```python
          total = 0
          for n in range(2, 9, 3):
              total += n * 2
          print(total)
          ```
    grader:
      type: numeric
      expected: 30

  - id: code-aliases
    category: code_reasoning
    tags: [hard]
    messages:
      - role: user
        content: |
          What does this Python 3 program print? Reply with the output alone.

          ```python
          def grow(item, into=[]):
              into += [item]
              return into

          a = grow(1)
          b = grow(2, a[:])
          c = grow(3)
          a = a + [4]
          grow(len(a))
          print([sum(a), sum(b), sum(c)])
          ```
    grader:
      type: json
      expected: [8, 3, 7]

  - id: code-closures
    category: code_reasoning
    tags: [hard]
    messages:
      - role: user
        content: |
          What does this Python 3 program print? Reply with the output alone.

          ```python
          steps = [lambda x, k=k: x * k + n for k, n in zip((2, 3, 4), (5, 6, 7))]
          values = [1, 2]
          results = (step(values[-1]) for step in steps)
          first = next(results)
          values.append(-3)
          print(first + sum(results) // 2 + sum(results))
          ```
    grader:
      type: numeric
      expected: 7

  - id: code-queue
    category: code_reasoning
    tags: [extreme]
    messages:
      - role: user
        content: |
          What does this Python 3 program print? Reply with the output alone.

          ```python
          cells = [3, 1, 4, 0, 5, 2, 6]

          def walk(i):
              while True:
                  try:
                      i = (i + (yield cells[i])) % 7
                  finally:
                      i, cells[i] = cells[i] % 7, cells[i - 1] - i

          walkers = [walk(0), walk(4)]
          carry = sum(map(next, walkers))
          for turn in range(24):
              carry = walkers[carry % 2].send(carry // 2 + turn)
          print(cells)
          ```
    grader:
      type: json
      expected: [-1, 2, -2, -10, -5, -4, -10]

  # tool_calls: compares function names and decoded arguments. Calls are graded, never run.
  - id: tool-tide
    category: tool_calling
    tags: [easy]
    messages:
      - role: user
        content: Look up the height of the tide at Selwick, in metres.
    tools:
      - type: function
        function:
          name: get_tide
          description: Get the present height of the tide at a port.
          parameters:
            type: object
            properties:
              port: {type: string, description: "The port's name alone, capitalised."}
              unit: {type: string, enum: [metres, feet]}
            required: [port, unit]
            additionalProperties: false
    grader:
      type: tool_calls
      expected:
        - name: get_tide
          arguments: {port: Selwick, unit: metres}

  # An empty list means that the right thing to do is to call nothing.
  - id: tool-restraint
    category: tool_calling
    tags: [hard]
    messages:
      - role: system
        content: Cancel a booking only if that is free. It is free until 48 hours before the start. Otherwise, explain.
      - role: user
        content: It is 15:00 on Tuesday. Please cancel booking 5120, which starts this Thursday at 11:00.
    tools:
      - type: function
        function:
          name: cancel_booking
          description: Cancel a booking at once, charging any fee that is due.
          parameters:
            type: object
            properties:
              booking: {type: integer}
            required: [booking]
            additionalProperties: false
    grader:
      type: tool_calls
      expected: []

  - id: tool-restock
    category: tool_calling
    tags: [hard]
    messages:
      - role: user
        content: |
          For each item whose stock plus incoming units is below its minimum, order the fewest whole boxes that bring
          that sum up to at least the minimum. Make one call for each such item, all in this reply, and no others.

          item  | stock | incoming | minimum | units in a box
          bolts | 35    | 0        | 100     | 20
          nuts  | 10    | 90       | 100     | 25
          pins  | 4     | 12       | 40      | 12
          clips | 61    | 0        | 60      | 10
    tools:
      - type: function
        function:
          name: order
          description: Order boxes of one item.
          parameters:
            type: object
            properties:
              item: {type: string, enum: [bolts, nuts, pins, clips]}
              boxes: {type: integer}
            required: [item, boxes]
            additionalProperties: false
    grader:
      type: tool_calls
      expected:
        - name: order
          arguments: {item: bolts, boxes: 4}
        - name: order
          arguments: {item: pins, boxes: 2}
      ordered: false

  - id: tool-tanks
    category: tool_calling
    tags: [extreme]
    messages:
      - role: user
        content: |
          Tanks A, B, C and D can hold 23, 13, 8 and 6 litres. A is full and the others are empty.
          Leave exactly 10, 4, 3 and 6 litres in them, in that order, with as few pours as possible.
          Make all the calls in this reply, in the order in which they must run.
    tools:
      - type: function
        function:
          name: pour
          description: Pour from one tank into another until the source is empty or the target is full.
          parameters:
            type: object
            properties:
              source: {type: string, enum: [A, B, C, D]}
              target: {type: string, enum: [A, B, C, D]}
            required: [source, target]
            additionalProperties: false
    grader:
      type: tool_calls
      expected:
        - {name: pour, arguments: {source: A, target: B}}
        - {name: pour, arguments: {source: B, target: D}}
        - {name: pour, arguments: {source: B, target: C}}
        - {name: pour, arguments: {source: D, target: B}}
        - {name: pour, arguments: {source: C, target: D}}
        - {name: pour, arguments: {source: D, target: B}}
        - {name: pour, arguments: {source: C, target: D}}
        - {name: pour, arguments: {source: B, target: C}}
        - {name: pour, arguments: {source: C, target: D}}
      ordered: true
      allow_additional: false
