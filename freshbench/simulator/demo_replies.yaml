# What the pretend model says to each example question: the fields of a Reply, once right and once wrong.
grounded-ferry:
  right: {content: Skua, reasoning: "Sunday is at the weekend, and the Gannet takes no bicycles."}
  wrong: {content: Gannet, reasoning: "The Gannet sails every day, so it sails on Sunday."}
grounded-archive:
  right: {content: three, reasoning: "The letters are on floor 2, and the maps are one above."}
  wrong: {content: "1", reasoning: The first sentence puts the maps on floor 1.}
grounded-library:
  right: {content: "38", reasoning: "Drill 30, capped at 22. Ladder 6, spade 0, sander 10."}
  wrong: {content: "46", reasoning: "Drill 30, ladder 6, spade 0, sander 10."}
grounded-harbour:
  right:
    content: '{"Alder": 203, "Brill": 341, "Coble": 303, "Dunlin": 252}'
    reasoning: Skip the storm nights first. Coble and Dunlin keep the rate of 4, and Coble keeps the old cap.
  wrong:
    content: '{"Alder": 203, "Brill": 341, "Coble": 291, "Dunlin": 252}'
    reasoning: Coble lost its discount on night 12, so the lower cap applies to it.
reasoning-seedlings:
  right: {content: "15", reasoning: "84 less 9 is 75, and a fifth of that is 15."}
  wrong: {content: "17", reasoning: 84 among 5 gardens is about 17.}
reasoning-talks:
  right: {content: ECDBFA, reasoning: "B and F fit between D and A, which leaves E and C to open."}
  wrong: {content: DECABF, reasoning: "Put D first and A fourth, then B and F close."}
reasoning-tokens:
  right: {content: "0.732", reasoning: "369 draws hold a green token, and 270 of them hold all three colours."}
  wrong: {content: "0.545", reasoning: 270 of the 495 draws hold all three colours.}
reasoning-rota:
  right: {content: "3124", reasoning: "Count by first keeper, last keeper, run length and Bo's nights."}
  # Prose from which no answer can be read.
  wrong:
    content: There are a few thousand rotas, but I would need to run a program to count them exactly.
    reasoning: The cases multiply too quickly to list.
instruction-label:
  right: {content: KPT-4827, reasoning: "Three letters, then four digits that end in 7."}
  wrong: {content: KPT-48217, reasoning: "Three letters, four digits, then a 7."}
instruction-reminder:
  right: {content: Choir meets in Larch Hall at quarter past six. BRING A PENCIL.}
  wrong: {content: Choir meets in Larch Hall at 6:15. BRING A PENCIL.}
instruction-words:
  right:
    content: HAWTHORN/POPLAR/WALNUT/WILLOW/HOLLY/ROWAN/ASH/FIR
    reasoning: Drop cedar, spruce, maple and yew, then sort.
  wrong:
    content: HAWTHORN/WALNUT/POPLAR/WILLOW/ROWAN/HOLLY/FIR/ASH
    reasoning: Drop the words with an e, then go by length.
instruction-cipher:
  right: {content: iIAoIsRiueRiCmieRiNldnUihiiuLlO, reasoning: Number the letters again after each deletion.}
  wrong: {content: iIAoIsRiueRiCmieRiNdnuIhiiulLo, reasoning: Work through the steps one word at a time.}
structured-stock:
  right: {content: '[{"item": "lamp", "count": 3}, {"item": "flag", "count": 7}, {"item": "rope", "count": 12}]'}
  wrong: {content: '[{"item": "rope", "count": 12}, {"item": "lamp", "count": 3}, {"item": "flag", "count": 7}]'}
structured-sensor:
  right:
    content: '{"id": "s-204", "readings": [119, 133, 161, 175], "site": {"indoor": true}, "note": null}'
    reasoning: Multiply 7 by 17, 19, 23 and 25.
  wrong:
    content: '{"id": "s-204", "readings": [119, 133, 147, 161], "site": {"indoor": true}, "note": null}'
    reasoning: Take odd multiples of 7, starting from 119.
structured-orders:
  right:
    content: '{"mira": 1750, "tomas": 1700, "yun": 75}'
    reasoning: Order 2 becomes 650 g and order 4 ends up held.
  wrong:
    content: '{"mira": 1750, "tomas": 1700, "yun": 2075}'
    reasoning: Keep the sent rows, then remove repeats.
structured-ledger:
  right:
    content: '{"a": 55, "b": 19, "c": 30, "d": 52}'
    reasoning: Keep a stack of balances, and restore the top one at each undo.
  # Partly right.
  wrong:
    content: '{"a": 55, "b": 20, "c": 30, "d": 52}'
    reasoning: Replay the log, restoring the balances at each undo.
code-loop:
  right: {content: "30", reasoning: "n takes the values 2, 5 and 8."}
  wrong: {content: "14", reasoning: n takes the values 2 and 5.}
code-aliases:
  right: {content: "[8, 3, 7]", reasoning: "c is the shared default list, which ends as 1, 3, 3."}
  wrong: {content: "[8, 3, 4]", reasoning: "The result of the last call is thrown away, so c stays 1, 3."}
code-closures:
  right: {content: "7", reasoning: "Every lambda sees n as 7. That gives 11, then -7 // 2, then an empty sum."}
  wrong: {content: "8", reasoning: "The first result is 11, and half of -7 rounds to -3."}
code-queue:
  right:
    content: "[-1, 2, -2, -10, -5, -4, -10]"
    reasoning: The new i is assigned before the cell is chosen. Trace all 24 turns.
  # Cut by a token limit.
  wrong:
    content: "[-1, 2, -2,"
    reasoning: The walkers yield 3 and 5, so carry starts at 8. Let me trace every turn, then check it again.
    finish_reason: length
tool-tide:
  right:
    tool_calls:
      - {name: get_tide, arguments: '{"port": "Selwick", "unit": "metres"}'}
  wrong:
    tool_calls:
      - {name: get_tide, arguments: '{"port": "Selwick", "unit": "m"}'}
tool-restraint:
  right: {content: "The booking starts in 44 hours, so cancelling is no longer free. I have left it in place."}
  wrong:
    reasoning: Thursday is two days after Tuesday, so it is still free.
    tool_calls:
      - {name: cancel_booking, arguments: '{"booking": 5120}'}
tool-restock:
  right:
    reasoning: Bolts are 65 short and pins 24 short.
    tool_calls:
      - {name: order, arguments: '{"item": "pins", "boxes": 2}'}
      - {name: order, arguments: '{"item": "bolts", "boxes": 4}'}
  wrong:
    reasoning: Bolts are 65 short and pins 36 short.
    tool_calls:
      - {name: order, arguments: '{"item": "bolts", "boxes": 4}'}
      - {name: order, arguments: '{"item": "pins", "boxes": 3}'}
tool-tanks:
  right:
    reasoning: Searching outwards from the start reaches the goal in nine pours.
    tool_calls:
      - {name: pour, arguments: '{"source": "A", "target": "B"}'}
      - {name: pour, arguments: '{"source": "B", "target": "D"}'}
      - {name: pour, arguments: '{"source": "B", "target": "C"}'}
      - {name: pour, arguments: '{"source": "D", "target": "B"}'}
      - {name: pour, arguments: '{"source": "C", "target": "D"}'}
      - {name: pour, arguments: '{"source": "D", "target": "B"}'}
      - {name: pour, arguments: '{"source": "C", "target": "D"}'}
      - {name: pour, arguments: '{"source": "B", "target": "C"}'}
      - {name: pour, arguments: '{"source": "C", "target": "D"}'}
  wrong:
    reasoning: Filling B leaves 10 in A. Then share B among the small tanks.
    tool_calls:
      - {name: pour, arguments: '{"source": "A", "target": "B"}'}
      - {name: pour, arguments: '{"source": "B", "target": "D"}'}
      - {name: pour, arguments: '{"source": "B", "target": "C"}'}
      - {name: pour, arguments: '{"source": "C", "target": "B"}'}
