"""Reads the letter or number that a reply settles on, without knowing the expected one, in time linear in the reply.

`final` knows where answers stand, and `letters` and `numbers` what one looks like. What differs by language, label,
markup or mathematical sign is a row in `languages`, `labels`, `markup` or `expressions`.

Compiling the patterns takes longer than starting a command should, so import these modules where they are used.

Once an answer is given, a correction replaces it, a what-if does not, and a new `Question:` ends the reply. What the
reply denies or doubts is passed over. A time of day, a value in two units or a part of an expression is no answer. `!`
after a whole number below 1,000 is a factorial, as it is in maths replies, unless it follows a word and ends a
sentence, in a reply with no other factorial.
"""
