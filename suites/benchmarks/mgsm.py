"""MGSM: the same 250 problems of GSM8K in eleven languages, each asked in its own.

The meta-prompting study's scorer matches substrings, so that 14 passes for 4. This compares numbers.
"""

from collections.abc import Iterator

from suites.benchmarks.base import Benchmark, Case
from suites.data.pins import Pin

_FOLDER = "https://raw.githubusercontent.com/google-research/url-nlp/452a21ad3dae5668c06ceeac21ff073e1e40f9be/mgsm"
_FILES = {
    "bn": ("6b00bc7cc635547e866989284afa924d789b5affa2eb8de623c385dd943ad977", 156_684),
    "de": ("4dfea30fede44b813e2e496f5f0534049e83c7cc8aed6e00600b30ec62053626", 69_640),
    "en": ("50021d0f28cc957edcb44e7806425b1c7fbd648ddcb9e0a8ec689d10e57d40fa", 61_299),
    "es": ("5bd27ebdf00140cec845c5298dc17715f5cd57d8edda6df1976db40bf3f0750a", 66_896),
    "fr": ("36207c1c03fd7cd3ea491441eb755408199f94e4a647851df531bbaedc99d606", 69_141),
    "ja": ("59a2b50debe77981fd784cb3b2bef1505e3abf2a37116dc9d7a366ab029b4637", 81_043),
    "ru": ("6bd30fd2e80c5bac23f566fb4ae0e6a55a19578401fbf9a01fb21beb3645fef8", 110_953),
    "sw": ("2bac828d77229e65d7c7197b1ad4a2cb5b1fe99b163f2cbdd66501de6a2115c4", 67_456),
    "te": ("dd6b1452c244bb2e4ba254c01ea84137f80c1cefc57d69c23b0ed88b9c0f36b7", 176_547),
    "th": ("f3932dc5ad8e9d0ea82b017adc1e1461dd647af861e7166d6741986602a0cfd6", 151_921),
    "zh": ("b2fa63151022370a0de1f4211c8c284eae74b0f5a3b003b1d5982c0d4a73f661", 57_838),
}
# What stands before the problem, and after it.
_WORDING = {
    "bn": ("ধাপে ধাপে এই সমস্যাটি সমাধান করুন।", 'শেষ লাইনে "উত্তর: N" লিখুন, যেখানে N হলো শুধু চূড়ান্ত সংখ্যাটি।'),
    "de": (
        "Löse diese Aufgabe Schritt für Schritt.",
        'Schließe mit einer Zeile der Form "Antwort: N", wobei N nur die gesuchte Zahl ist.',
    ),
    "en": (
        "Solve this problem step by step.",
        'End your reply with a line of the form "Answer: N", where N is the final number alone.',
    ),
    "es": (
        "Resuelve este problema paso a paso.",
        'Termina con una línea de la forma "Respuesta: N", donde N es solo el número final.',
    ),
    "fr": (
        "Résous ce problème étape par étape.",
        'Termine par une ligne de la forme "Réponse : N", où N est uniquement le nombre final.',
    ),
    "ja": (
        "次の問題を順を追って解いてください。",
        "最後の行には「答え: N」と書いてください。N は最終的な数値のみです。",
    ),
    "ru": ("Реши эту задачу шаг за шагом.", 'В конце напиши строку вида "Ответ: N", где N — только итоговое число.'),
    "sw": (
        "Tatua swali hili hatua kwa hatua.",
        'Malizia kwa mstari wenye muundo "Jibu: N", ambapo N ni nambari ya mwisho pekee.',
    ),
    "te": ("ఈ సమస్యను దశలవారీగా పరిష్కరించండి.", 'చివరి పంక్తిలో "సమాధానం: N" అని రాయండి, ఇక్కడ N తుది సంఖ్య మాత్రమే.'),
    "th": ("จงแก้โจทย์ข้อนี้ทีละขั้นตอน", 'ให้เขียนบรรทัดสุดท้ายในรูปแบบ "คำตอบ: N" โดยที่ N คือตัวเลขผลลัพธ์สุดท้ายเท่านั้น'),
    "zh": ("请逐步解答这道题。", "请在最后一行写上“答案：N”，其中 N 只写最终的数字。"),
}


class Mgsm(Benchmark):
    name = "mgsm"
    title = "MGSM"
    licence = "CC BY 4.0"
    credit = "Shi et al. 2022, Google"
    private = False
    grader = {"type": "numeric", "extract": True}  # noqa: RUF012 - the base declares it a ClassVar.
    macro = True
    data = tuple(
        Pin(
            f"{_FOLDER}/mgsm_{language}.tsv",
            sha256=sha256,
            size_bytes=size_bytes,
            rows=250,
            schema={"question": str, "answer": str},
            part=language,
            header=("question", "answer"),
        )
        for language, (sha256, size_bytes) in _FILES.items()
    )

    def cases(self) -> Iterator[Case]:
        for pin in self.data:
            task, ending = _WORDING[pin.part]
            for number, row in enumerate(self.rows(pin)):
                yield Case(
                    f"{task}\n\n{row['question'].strip()}\n\n{ending}",
                    int(row["answer"].replace(",", "")),
                    id=f"mgsm-{pin.part}-{number}",
                    category=pin.part,
                    # A problem's translations are not independent.
                    cluster=f"mgsm-{number}",
                )
