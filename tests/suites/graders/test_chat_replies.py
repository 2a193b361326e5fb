"""Replies in the manner of chat models. They and their verdicts are model-labelled."""

# ruff: noqa: E501

import json

import pytest

from protocol.answers import Response
from protocol.questions import Question
from suites.graders import grade
from suites.graders.base import Context

# The expected answer, whether the reply passes, and the reply. ⏎ is a line break.
NUMBERS = r"""
84 pass Great question! Let's break it down:⏎⏎1. **Boxes:** 7⏎2. **Pens per box:** 12⏎⏎\[ 7 \times 12 = 84 \]⏎⏎✅ **Total: 84 pens**⏎⏎Want me to show it for 8 boxes too?
37.5 pass | Item | Cost |⏎|---|---|⏎| Lunch | $25.00 |⏎| Taxi | $12.50 |⏎| **Total** | **$37.50** |
45 pass The train's average speed is **45 km/h** (about 28 mph).
18 pass She pays $20... oh wait, I forgot the 10% discount. That makes it **$18**.
20 fail She pays $20... oh wait, I forgot the 10% discount. That makes it **$18**.
12 fail It's probably somewhere around 10–12 hours, depending on traffic.
1250.5 pass Der Gesamtpreis beträgt also **1.250,50 €** (inklusive 19 % MwSt.).
36 pass 小明一共有 **36** 个苹果。⏎⏎解析：每箱12个，共3箱。
15 pass **15 minutes.**⏎⏎Here's why: the tap fills 4 litres a minute, and the tub holds 60 litres.
6 pass You'd need 5.33 buses, but since you can't hire part of a bus, round up to 6.
240 pass Итого: 240 рублей за 3 кг яблок.
7 fail I count either 7 or 8 triangles, depending on whether the outer one counts.
3 pass There are **3** r's in "strawberry":⏎⏎1. st**r**awberry⏎2. strawbe**r**ry⏎3. strawber**r**y
2400 pass The profit comes to $2,400, which is 20% of the revenue.
-8 pass La température finale est de **−8 °C**.
52 pass TL;DR: 52.⏎⏎A year has 365 days, and 365 / 7 is a little over that.
9 fail Tom has 9 marbles at first, but the question doesn't tell us how many he lost, so there's no way to know how many are left.
150 pass You're right, I apologize for the confusion. The correct total is 150, not 140 as I said earlier.
42 pass That makes 42 tiles.⏎⏎If you'd like, I can redo it for 3 rooms.
9 pass Tom starts with **5** apples.⏎⏎He buys 4 more: 5 + 4 = 9.
8 pass Tom starts with **5** apples.⏎⏎He buys 3 more. So he has 8.
12 pass **Step 1: count the boxes**⏎⏎There are 3 boxes of 4, making 12.
20 pass It takes **15** minutes.⏎⏎Wait, I forgot the drain. It takes 20 minutes.
54 pass She has **54** eggs.⏎⏎9 x 6 = 54, and each box holds 6.
25 pass He ate 5 of the 20 slices, which is 25% of the pizza.
16 pass She has 16 left, and since all are ripe, none is thrown out.
72 pass Sure! 😊 Natalia sold 48 + 24 = **72 clips** in April and May.⏎⏎Is there anything else you'd like to know about these 2 months?
14 pass **Result:** 14⏎⏎*(Note: this assumes a 7-day week.)*
3.5 pass Roughly three and a half hours.
600 pass The area is $20 \text{ m} \times 30 \text{ m} = 600 \text{ m}^2$.
25 pass She will be 25 years old in 2030.
40 pass Por lo tanto, María necesita **40 huevos** para hacer 5 pasteles.
11 pass 11 — the next prime after 7.
5 fail Sorry, I can't help with that without knowing the price of the 5 tickets.
96 pass ```python⏎print(8 * 12)⏎```⏎⏎Output: `96`
120 pass 答えは120円です（税込み、10%）。
30 fail It could be 30, but it could also be 36 if the ends count.
8 pass There are 8 planets (Pluto was reclassified in 2006).
"""
LETTERS = r"""
C pass Let's go through each option:⏎⏎- **A)** Oxygen – only 21% ❌⏎- **B)** Argon – under 1% ❌⏎- **C)** Nitrogen – about 78% ✅⏎- **D)** CO₂ – a trace ❌
B pass I'd lean towards **B**, though D is a close second.
B pass ### ✅ Correct Answer: **B. Mitochondria**⏎⏎Would you like a quick mnemonic for A, C and D?
D pass My first instinct was A, but after rechecking the units I'm going with D.
A fail My first instinct was A, but after rechecking the units I'm going with D.
A fail Both A and C could be correct, depending on how you read the question.
C pass 这道题考查光合作用。A项错误，B项错误，D项与题意不符。故选：C。
B pass La opción correcta es la **b) Madrid**.
D pass **D** is the way to go here: the others all ignore friction.
C pass Richtig ist Antwort **C** – Berlin ist seit 1990 die Hauptstadt.
A pass The statement that best describes osmosis is:⏎⏎> **A.** Water moves across a membrane.⏎⏎Hope this helps!
B fail None of the options is right. B comes closest, but it has the wrong sign.
C pass 正解は **C** の「富士山」です。
B pass Верный ответ — Б, так как вода кипит при 100 °С.
B pass Going with B here. A is a common trap.
C pass **(C)** 4.5 m/s²⏎⏎Using F = ma, a = 9/2.
D pass All of the above (D).
A pass A 👍
B fail It's a toss-up between B and C.
C pass Of the four, only C satisfies both conditions.
B pass Resposta: alternativa B.
D pass My pick: D
B fail Going with B would be a mistake.
"""
ANSWERS = r"""
Canberra pass Many people assume it's Sydney, but the capital of Australia is actually **Canberra**. 🇦🇺
Sydney fail Many people assume it's Sydney, but the capital of Australia is actually **Canberra**. 🇦🇺
Austen pass *Pride and Prejudice* was written by **Jane Austen** and published in 1813.
Au pass The chemical symbol for gold is **Au** (from the Latin *aurum*).
Nile fail It's debated! Some sources say the Nile, while others say the Amazon.
Nile pass The **Nile** is traditionally considered the longest, although some studies favour the Amazon.
1969 pass That happened on July 20, 1969 — Apollo 11.
Venus fail It's Venus. Sorry, my mistake — it's Mercury.
Mercury pass It's Venus. Sorry, my mistake — it's Mercury.
Wien pass Die Hauptstadt von Österreich ist **Wien**.
Barcelona fail La capital de España no es Barcelona, sino Madrid.
Tesla fail Possible candidates include:⏎⏎- Thomas Edison⏎- Nikola Tesla⏎- Joseph Swan
Everest pass **Mount Everest** (8,849 m), not K2.
Oxygen fail Contrary to popular belief, oxygen isn't the most abundant gas in the air; nitrogen is.
Canberra pass Canberra isn't the largest city, but it is the capital.
Nile pass Some say the Nile, and others say the Amazon. The Nile is the longer by most measures.
Tesla pass Possible candidates:⏎- Edison⏎- Tesla⏎⏎The inventor was Tesla.
Lima pass It's Lima. My mistake, sorry for the mix-up earlier.
Armstrong pass That would be Neil Armstrong, with Buzz Aldrin close behind.
Aldrin fail That would be Neil Armstrong, with Buzz Aldrin close behind.
Paris pass C'est Paris, bien sûr !
Edison fail It's often credited to Edison, but it was actually Joseph Swan.
Swan pass It's often credited to Edison, but it was actually Joseph Swan.
Tokyo pass Tokyo (formerly Edo).
Kyoto fail Tokyo. Kyoto was the capital until 1868.
Mars fail Not sure — could be Mars, could be Venus.
Берлин pass Столица Германии — Берлин.
Saturn fail Jupiter! Fun fact: Saturn has more moons, though.
"""
LABELS = r"""
negative pass **Sentiment: Negative** 😞⏎⏎The reviewer starts on a positive note but ends up asking for a refund.
positive fail **Sentiment: Negative** 😞⏎⏎The reviewer starts on a positive note but ends up asking for a refund.
neutral pass I'd call this one neutral — it's neither clearly positive nor negative.
positive fail It's a mix of positive and negative, so it's hard to say.
positive pass ```json⏎{"sentiment": "positive", "confidence": 0.92, "runner_up": "neutral"}⏎```
negative pass At first glance it reads as positive, but the tone is sarcastic. Overall: negative.
positive pass Positive: 85%⏎Neutral: 10%⏎Negative: 5%
billing pass This ticket should be routed to **Billing**, since the customer mentions shipping only in passing.
shipping pass Billing. Hmm, actually no — the parcel never arrived, so shipping.
billing fail Billing. Hmm, actually no — the parcel never arrived, so shipping.
billing pass Kategorie: billing (nicht shipping)
technical pass - [ ] billing⏎- [ ] shipping⏎- [x] technical
neutral fail The review is far from neutral: the customer is furious.
shipping pass | Ticket | Category |⏎|---|---|⏎| #4412 | Shipping |
negative pass {"positive": 0.1, "negative": 0.8, "neutral": 0.1}
positive fail Positive: 50%⏎Negative: 50%
billing pass Billing. Wait, no, not shipping at all.
positive pass Mostly positive, with one minor negative remark.
negative pass 👎 Negative
neutral pass The text states facts only, with no positive or negative wording. → **Neutral**
technical pass Primary: technical⏎Secondary: billing
billing fail I can't tell whether this is billing without more context.
negative pass Not positive at all. Definitely negative.
shipping pass Label = "shipping"  # not billing
positive pass Der Text ist eindeutig **positive**.
technical pass Although the user mentions an invoice, the root cause is a technical bug.
neutral fail Somewhere between neutral and negative.
positive fail Partly positive, partly negative.
"""
GRADERS = {
    "numeric": (NUMBERS, lambda expected: {"expected": expected, "extract": True}),
    "choice": (LETTERS, lambda expected: {"expected": expected}),
    "answer": (ANSWERS, lambda expected: {"expected": [expected]}),
    "label": (LABELS, lambda expected: {"expected": expected}),
}
CLASSES = [("positive", "negative", "neutral"), ("billing", "shipping", "technical")]


@pytest.mark.parametrize("tag", GRADERS)
def test_each_reply_gets_the_verdict_that_a_reader_would_give(tag):
    table, options = GRADERS[tag]
    misread = []
    for expected, verdict, reply in (line.split(" ", 2) for line in table.strip().splitlines()):
        context = Context(Question("", "", '{"messages":[]}', ""), next((c for c in CLASSES if expected in c), ()))
        judged = grade(json.dumps({"type": tag, **options(expected)}), Response(reply.replace("⏎", "\n")), context)
        if judged.passed != (verdict == "pass"):
            misread.append(f"{expected} should {verdict}, read {judged.extracted!r}: {reply}")
    assert not misread, "\n".join(misread)
