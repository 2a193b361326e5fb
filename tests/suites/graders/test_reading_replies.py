"""Replies that are easy to misread, by kind. The labels are model-labelled."""

import pytest

from tests.suites.graders.test_extraction import LETTER, NUMBER, examples, read

# For each kind: a reply, then what is read from it, in the manual's notation.
NUMBERS = {
    "touching another script": """
小王每天跑3公里，一周共跑21公里。 → 21
所以他还需要付３６０元。 → 360
合計金額は2万4000円になります。 → 24000
사과는 모두 45개입니다. → 45
ดังนั้นเขามีเงินเหลือ๒๕๐บาท → 250
অতএব, উত্তর হলো ৭২টি। → 72
气温下降后是-7度。 → -7
答えは15個または16個です。 → unparsed
6×9=54⏎因此，5天一共需要54千克面粉。 → 54
సమాధానం: ౪౮ రూపాయలు → 48
الجواب هو ٣٥ → 35
Die Antwort lautet 12.500 Euro. → 12500
La réponse est 3,5 litres. → 3.5
Ответ: 14 или 15 → unparsed
Answer: 12 of the 20 → 12
Answer: "5" or "6" → unparsed
Answer: 28,50 € → 28.50
Jibu:⏎Hatua 1: Hesabu mayai.⏎Hatua 2: 84 - 63 = 21 → 21
Answer:⏎1. Count the 3 boxes.⏎2. Multiply: 3 x 4 = 12 → 12
""",
    "what-if": """
The answer is 30.⏎⏎If the shop also opened on Sundays, the answer would be 35. → 30
\\boxed{18}⏎⏎Were the tax included, we would get \\boxed{20}. → 18
Final answer: 9⏎The answer would be 10 if the driver counted. → 9
So the tank holds 60 litres. If it were twice as tall, it would hold 120 litres. → 60
So one dose is 56 mL.⏎For 8 doses, she would need 448 mL. → 448
He has 48 figs.⏎If the boxes held 10 each, the answer would be 40. → 48
If each box holds 6, the answer is 42. → 42
Answer: 8⏎Wait, if we count the coach, the answer is 9. → 9
答案：40⏎如果不打折，答案是50。 → 40
Respuesta: 25⏎Si hubiera descuento, la respuesta sería 20. → 25
Answer: 14⏎With one more row, the answer would have been 16. → 14
""",
    "part of an expression": """
Answer: 2 sqrt(3) → unparsed
Answer: 2 pi → unparsed
Answer: 5! → unparsed
Answer: 5i → unparsed
The answer is 42! → 42
So she has **17**! Well done. → 17
The area is 9 π square units. → unparsed
The final answer is $7!$. → unparsed
There are 6! ways to seat them. → unparsed
Answer: 4! = 24 → 24
Answer: 3 ln(2) → unparsed
Answer: the square root of 11 → unparsed
Answer: 2^n → unparsed
Answer: x + 4 → unparsed
Answer: 6 \\cdot \\sqrt{5} → unparsed
Answer: 8 pies → 8
Answer: 12 in → 12
Answer: 4 log cabins → 4
Answer: 3e → unparsed
Answer: **5!** → unparsed
\\boxed{5!} → unparsed
The answer is **42!** → 42
Answer: $18! → 18
There are 3! orders for each row, so the answer is 6!. → unparsed
Answer: 3 + 4i → unparsed
Answer: 2*pi → unparsed
Answer: 2\\pi → unparsed
Answer: pi/2 → unparsed
So it equals 2 sqrt 3. → unparsed
Answer: 2π ≈ 6.28 → 6.28
Answer: 3x faster → 3
""",
    "working after a label": """
Answer: Janet has 16 eggs. She uses 7, leaving 9.⏎Therefore, she makes **$18**. → 18
Answer: Janet has 16 eggs. She uses 7, leaving 9. She makes 9 * 2 = $18. → 18
### Answer⏎Janet has 16 eggs.⏎She uses 7, leaving 9.⏎So she makes $18. → 18
Answer: She needs 6 boxes.⏎So 2 eggs are left over. → 6
Step-by-step answer:⏎⏎Janet has 16 eggs. She uses 7, leaving 9.⏎⏎She makes $18. → 18
Let's work out the answer:⏎⏎- Eggs laid: 16⏎- Used: 7⏎⏎She makes **$18** a day. → 18
To find the answer:⏎1. Multiply 3 by 4 to get 12.⏎2. Add 6.⏎She has **18** apples. → 18
Answer: Janet makes $18.⏎She sells 9 eggs at $2 each. → 18
Answer: 18⏎She has 16 eggs and uses 7. So she sells **9**. → 18
The answer is about 18 dollars.⏎So she must sell 9 eggs. → 18
""",
    "part of a value": """
\\boxed{1.\\overline{6}} → unparsed
Answer: ±5 → unparsed
Answer: $\\pm 5$ → unparsed
\\boxed{x \\geq 5} → unparsed
Answer: x > 5 → unparsed
Answer: less than 5 → unparsed
Answer: at least 5 → 5
Answer: <5> → 5
Answer:⏎> 5 → 5
Answer: 2 hours and 30 minutes → unparsed
It takes 2 hours and 30 minutes. → unparsed
Answer: 2 hours 30 minutes = 150 minutes → 150
Answer: 5 days, 8 hours a day → 5
Answer: 5 days, 8 hours daily → 5
3 days, 24 hours in total → 24
Answer: 3 days, 24 hours in total → 3
Answer: 2 hours, 120 minutes in total → 2
Answer: 2 hours, 30 minutes in total → unparsed
Answer: 1 day and 24 hours → unparsed
Answer: 5 feet 6 inches → unparsed
Answer: 3 dollars and 50 cents → unparsed
Answer: 7 remainder 2 → unparsed
""",
    "taken back": """
The answer is 12.⏎**Correction:** the total is 15. → 15
12⏎Correction: 15 → 15
The answer is 5.⏎Let me reconsider: 5 x 4 = 20. Yes. → 5
Answer: 18⏎(Without the discount, the answer is 20.) → 18
Answer: 18⏎With tax included, the answer is 20. → 18
Answer: 18⏎With the tax that I forgot, the answer is 20. → 20
""",
    "mixed": r"""
Answer: Tom has 12 apples.⏎⏎He started with 15 and ate 3. → 12
Answer: The total is $45.⏎Each shirt costs 30 / 2 = $15. → 45
Answer: The total is $45.⏎Each shirt costs $15, and 3 x 15 = 45.⏎So each of the 3 friends pays $15. → 45
**Answer:** She needs 6 boxes.⏎⏎Therefore, she should buy 6 boxes for the 70 eggs. → 6
Final answer: She needs 6 boxes.⏎So 2 eggs are left over. → 6
Answer: x = 5⏎So 2x = 10. → 5
\boxed{\text{about } 5 \text{ km}}⏎So 3 are left. → 5
Let me find the answer: 42 → 42
Answer:⏎1. 18 dollars a day⏎I used 3 steps. → 18
Answer: 12. No correction: 3 boxes suffice. → 12
Answer: 12⏎With Bessel's correction: 13 → 12
Answer: 30 cents → 30
Answer: 5 more than before → 5
She has 3 more than 9, which is 12. → 12
Answer: 12 red 3 blue → 12
Room no 5 holds them. → 5
<answer> 5</answer> → 5
x -> 5 → 5
Answer: 10 m, 20 cm wide → unparsed
Answer: 2\left(3\right) → unparsed
The answer is \left(5\right) → 5
Answer: 7 (remainder 2) → unparsed
Answer: 7 with remainder 2 → unparsed
Answer: >5 → unparsed
Answer: <5 → unparsed
The answer is 5. For all 3 boxes, the answer is 15. → 15
The answer is 12.⏎Wait, no. The total is 15. → 15
The answer is 12.⏎I made a mistake. The total is 15. → 15
La risposta corretta non è 40, bensì 44. → 44
Het zijn er niet 30. → unparsed
正解は20個ではなく、24個です。 → 24
**Answer:**⏎The shop sells 40 loaves on Monday.⏎On Tuesday it sells 10 more.⏎In total, it sells 90 loaves. → 90
Respuesta: Ana tiene 5 cajas. Cada una trae 6 lápices.⏎Por lo tanto, tiene 30 lápices. → 30
Here is a detailed answer:⏎A crate holds 24 cans. Five crates arrive.⏎The shop gets 120 cans. → 120
Answer: The trip costs **$75**.⏎Fuel is **$50** and tolls are **$25**. → 75
Answer: Mia has 14 stamps.⏎⏎Explanation: she had 20. So she gave away 6. → 14
Answer: Ben needs 4 buses.⏎Each bus seats 30, so 3 buses would leave 10 pupils behind. → 4
Final answer: 0.8\overline{3} → unparsed
The solution is $x \le -2$. → unparsed
So the film lasts **1 h 45 min**. → unparsed
Answer: 12 R 3 → unparsed
The baby weighs 7 pounds, 4 ounces. → unparsed
Antwort: weniger als 20 → unparsed
So 12 pupils scored more than 90. → 12
Answer: $4 and 25 cents → unparsed
Answer: 64⏎⏎Edit: I dropped a row, so there are 72 seats. → 72
\boxed{30}⏎On second thought, the last lap counts too, which makes 31. → 31
The answer is 45.⏎(For a leap year the answer is 46.) → 45
""",
}
LETTERS = {
    "taken back": """
Answer: B⏎Correction: C → C
The answer is B.⏎Wait, let me reconsider. It must be C. → C
The answer is B.⏎Actually, on reflection, C fits better. → C
Answer: B⏎Correction: "He goes to school." → B
""",
    "left over": """
[[B]] → B
That leaves C. → C
A and B are wrong, leaving C. → C
That leaves B, C and D. → unparsed
Answer: B (though D is also correct) → unparsed
Answer: C. elegans, option A → A
""",
    "label in another language": """
La bonne réponse est la D. → D
Правильный ответ: B → B
したがって、正解は（A）です。 → A
คำตอบที่ถูกต้องคือข้อ C → C
Jibu sahihi ni D. → D
সঠিক উত্তর হলো B। → B
सही उत्तर C है। → C
A resposta correta é a letra E. → E
Doğru cevap A'dır. → A
综上所述，本题选D。 → D
Die Antwort ist nicht B. → unparsed
Die falsche Antwort ist B. → unparsed
Je ne pense pas que la réponse est C. → unparsed
选B，不能选A。 → B
The answer is a car. → unparsed
Answer: I want more facts. → unparsed
정답은 B가 아닙니다. → unparsed
La respuesta es A porque el hielo flota. → A
""",
    "two letters": """
Answer: A & C → unparsed
Answer: C; D → unparsed
Réponse : A ou B → unparsed
Ответ: B и C → unparsed
正解はAとDです。 → unparsed
Answer: B and D are both right. → unparsed
Answer: "A" or "B" → unparsed
Answer: C (or possibly A) → unparsed
Answer: A. Iron and C. Nickel → unparsed
答案：C，A是错误的。 → C
Answer: D, since B melts first. → D
Answer: B. Tin⏎D. Lead → unparsed
Answer: B + C → unparsed
""",
    "option's text says wrong": """
C. Not wrong, Wrong → C
(D) Wrong, Wrong → D
**A. Incorrect dosage** → A
The first act harms nobody.⏎B) Not wrong, Wrong → B
B. Wrong-way driving → B
D. The label was wrong → D
A. Granite (wrong) → unparsed
C. Incorrect, because steam is a gas. → unparsed
Answer: A. Wrong, Not wrong → A
B. Right, Wrong⏎⏎The second act is theft. → B
""",
    "letter in a sentence": """
The gas that plants take in is C) carbon dioxide. → C
The planet nearest the sun is (A) Mercury. → A
Her best next step would be option D, calling the owner. → D
The organ that makes bile is **B. the liver**. It lies under the ribs. → B
The animal that is not a mammal is D: the trout. → D
Das härteste Mineral ist B. Diamant. → B
The usual cause is E. coli in the water. → unparsed
The unit of energy is J. → unparsed
The poem's author is C. S. Lewis. → unparsed
The metal is either A. tin or B. lead. → unparsed
The most tempting distractor is C. Venus. → unparsed
""",
    "answer, then the other options": """
C) Nitrogen⏎⏎The other choices:⏎A) Oxygen is a fifth of the air.⏎B) Argon is rare. → C
**B. Liver**⏎⏎A. The heart pumps blood.⏎C. The lungs take in air.⏎D. The skin cools. → B
A. Mercury⏎⏎B. Venus is wrong, being second.⏎C. Mars is wrong too. → A
The densest is:⏎⏎D. Lead⏎⏎### Why not the rest⏎- A. Cork floats.⏎- B. Ice floats. → D
Answer: A. Quartz⏎⏎B. Talc is far softer. → A
B. Seine⏎⏎Warum die anderen falsch sind:⏎A. Der Rhein fließt anderswo.⏎C. Die Loire auch. → B
The metal is B. tin.⏎⏎A. Wood is no metal. → B
B. Tin⏎C. Lead → unparsed
A. Red⏎⏎B. Green⏎⏎C. Blue → unparsed
C. Helium⏎⏎Option A is a metal, and option B is a liquid. → C
""",
    "denied letter": """
If the answer is C, the sum fails. → unparsed
Nobody would claim C is correct. → unparsed
C is correct only if glass conducts. → unparsed
I doubt that B is the right one. → unparsed
It is not true that A is correct. → unparsed
You might think D is correct, but B is the best fit. → B
I do not believe the answer is C. → unparsed
Is it possible that A is correct? No. → unparsed
Not one of A, B, C is correct. → unparsed
Since lead is not a gas, D is correct. → D
There is no doubt that B is correct. → B
我不认为答案是A。 → unparsed
B. Iron⏎⏎Some would say A is correct, yet tin is not magnetic. → B
""",
    "what-if": """
The answer is D.⏎⏎Had the water been salty, the answer would be A. → D
Answer: C⏎(The answer would be B if it were night.) → C
A. Oak⏎⏎If cones were meant, B would be correct. → A
Antwort: B⏎Wenn es um Gase ginge, wäre die Antwort: D → B
B. Tin⏎⏎If you meant alloys, the answer is C. → B
If we ignore friction, the answer is C. → C
Answer: A⏎If you meant mass, the answer is D. → A
Answer: B⏎For a vacuum, the answer would be C. → B
Answer: A⏎Actually, if I read it again, the answer is C. → C
""",
    "dressed letter": """
Answer: «C» → C
答案：【D】 → D
Answer → A → A
Answer: 👉 **B** → B
Answer:⏎> D → D
Answer: <b>C</b> → C
Answer: Ⓐ → A
**Answer** – ‘D’ → D
Answer:⏎* A⏎* D → unparsed
Answer: ❌ B → unparsed
Answer: 🅱 → B
Answer: 𝐂 → C
Answer:⏎1. B → B
""",
    "mixed": r"""
Answer: B⏎Actually, I think C is correct. → C
Answer: B⏎Wait, let me reconsider. Yes, B. → B
The answer is B.⏎Wait, it's not B. → unparsed
The answer is definitely not A, but C. → C
The answer is B not C. → B
The answer is B. The answer is not C. → B
Die Antwort ist daher nicht (A). → unparsed
La respuesta no puede ser la opción A. → unparsed
A resposta não pode ser (A). → unparsed
La respuesta no es **A**. → unparsed
It is not A but C. → C
The part that makes food is the leaves (B). → B
The root is B. Leaves C. → B
La capital de Perú no es B. → unparsed
A alternativa correta não é a letra D, e sim a letra B. → B
The answer is not (B), but rather (D), since ice floats. → D
The answer is not A, but C is tempting. → unparsed
Answer: D⏎⏎Hmm, scratch that. Option A is correct. → A
答案：A⏎更正：D → D
The answer is C.⏎Let me reconsider. A is too heavy and B melts. Yes, that holds. → C
My verdict: [[D]] → D
B and D need light, and A needs water. This leaves us with option C. → C
Eliminating the rest leaves only (B). → B
""",
}
# In each language, a denial and then what makes it offer another answer.
DENIALS = """
The answer is not {} →  but {}
The answer isn't {} → , it's {}
الإجابة ليست {} →  بل {}
উত্তর {} নয় → , বরং {}
答案不是{} → ，而是{}
Het antwoord is niet {} → , maar {}
La réponse n'est pas {} → , mais {}
Die Antwort ist nicht {} → , sondern {}
उत्तर {} नहीं → , बल्कि {} है
Jawabannya bukan {} → , melainkan {}
La risposta non è {} → , ma {}
答えは{}ではなく → 、{}です
정답은 {}가 아니 → 라 {}입니다
پاسخ {} نیست → ، بلکه {} است
Odpowiedzią nie jest {} → , lecz {}
A resposta não é {} → , mas sim {}
Ответ не {} → , а {}
La respuesta no es {} → , sino {}
Η απάντηση δεν είναι {} →  αλλά {}
Jibu si {} → , bali ni {}
సమాధానం {} కాదు → , {}
คำตอบไม่ใช่ {} →  แต่เป็น {}
Cevap {} değil → , {}
Відповідь не {} → , а {}
Đáp án không phải là {} →  mà là {}
"""


@pytest.mark.parametrize(("denial", "instead"), examples(DENIALS))
@pytest.mark.parametrize(("grader", "denied", "offered"), [(LETTER, "A", "C"), (NUMBER, "12", "15")])
def test_a_denied_answer_gives_way_to_the_one_offered(denial, instead, grader, denied, offered):
    assert read(grader, denial.format(denied) + ".") == "unparsed"
    assert read(grader, (denial + instead).format(denied, offered) + ".") == offered


def rows(grader, kinds):
    return [
        pytest.param(grader, " → ".join(reply), answer, id=f"{grader['type']}: {kind}: {place}")
        for kind, table in kinds.items()
        for place, (*reply, answer) in enumerate(examples(table))
    ]


@pytest.mark.parametrize(("grader", "reply", "answer"), rows(NUMBER, NUMBERS) + rows(LETTER, LETTERS))
def test_the_reply_is_read_as_its_writer_meant(grader, reply, answer):
    assert read(grader, reply) == answer, reply
