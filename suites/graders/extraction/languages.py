"""The words by which an answer is stated, hedged or denied. A language is one row, and needs no code."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Language(NamedTuple):
    """Each column holds phrases in lower case, parted by `|`."""

    answer: str  # the nouns that label an answer
    links: str  # what stands between that noun and the answer. `_` is a mere space
    either: str
    both: str
    option: str = ""  # what may stand before an option's letter
    modifiers: str = ""  # what may follow the noun
    chooses: str = ""  # what labels a letter without the noun
    is_right: str = ""  # what endorses the letter before it
    wrong: str = ""  # what disowns the noun after it
    doubts: str = ""  # what disowns the rest of its clause
    denies: str = ""  # what denies the answer after it
    denied: str = ""  # what denies the answer before it
    declines: str = ""  # what says that there is no answer, also as the start of a word
    but: str = ""  # what leads from a denied answer to the right one
    corrects: str = ""  # what heads a correction
    therefore: str = ""  # what opens a conclusion
    bounds: str = ""  # what makes the number after it a mere limit
    supposing: str = ""
    because: str = ""  # what may follow an "A" that is no article
    during: str = ""  # what makes the number after it a circumstance of the answer
    until: str = ""  # what makes a range of two numbers
    scales: str = ""  # each word with its power of ten
    comma_signs: str = ""  # common words that tell a language that writes 1.250,5


# fmt: off
ENGLISH = Language(
    "answer|final_answer|finalanswer|correct_answer|correctanswer|tl;dr|" + "|".join(
        f"{which} {noun}" for which in ("correct", "best", "right", "final", "closest")
        for noun in ("option", "choice", "letter", "result")
    ),
    "is|would be|should be|must be|will be", "or|and/or|or else|versus|vs|vs.", "and|as well as|plus|and also",
    option="option|choice|letter|options|choices", modifiers="choice|option|letter",
    chooses="|".join(
        f"{who} {verb}" for who in ("i", "i'd", "i'll", "i would", "i will")
        for verb in ("choose", "pick", "select", "go with")
    ),
    wrong="wrong|incorrect|tempting|previous|earlier|if|suppose|assume|assuming|maybe|perhaps|think that",
    doubts="whether|none of|not one of|neither|doubt|doubtful|unsure|unlikely that|false that|no reason to|no evidence"
    "|wrong to|mistake to|tempting to|tempted to|mistakenly|wrongly|incorrectly"
    "|might think|may think|might assume|may assume|might say|might guess|might expect|could argue|might argue"
    "|people think|people assume|people believe|people say|students think|students assume|students believe"
    "|many think|many assume|many believe|some think|some say|some believe|misconception|at first glance"
    "|some would|some might|some may|one might|might seem|may seem",
    denies="not|neither|isn't|cannot be|can't be", but="but|but rather|it is|it's", corrects="correction|edit",
    therefore="so|therefore|thus|hence|finally|in total|altogether",
    bounds="less than|fewer than|more than|greater than|smaller than|larger than|plus or minus",
    supposing="if|had we|had the|had it|had there|had you|had she|had he|had they|were we"
    "|were the|were it|were there|unless|suppose|supposing|otherwise|instead|in that case",
    because="because|since|as|which", during="in|for|over|after|per|on|at|with|from|of|all|the|every|each|those",
    until="to", scales="hundred 2|thousand 3|million 6|billion 9|trillion 12",
)
LANGUAGES = (
    ENGLISH,
    Language(  # Arabic
        "الإجابة|الاجابة|الجواب", "هي|هو", "أو|او", "و", option="الخيار", modifiers="الصحيحة|الصحيح|النهائية|النهائي",
        denies="ليس|ليست", supposing="لو|إذا", scales="ألف 3|آلاف 3|مليون 6", but="بل|وإنما", corrects="تصحيح",
        therefore="إذن|لذلك", bounds="أقل من|أكثر من",
        declines="لا توجد معلومات كافية|المعلومات غير كافية|لا يمكن تحديد",
    ),
    Language(  # Bengali
        "উত্তর", "হলো|হল|হচ্ছে|হবে|_", "বা|অথবা|কিংবা", "এবং|ও", option="বিকল্প|অপশন", modifiers="টি", wrong="ভুল",
        is_right="সঠিক", denied="নয়|ভুল", supposing="যদি", scales="হাজার 3|লাখ 5|লক্ষ 5|কোটি 7", but="বরং|নয়,",
        corrects="সংশোধন", therefore="অতএব|সুতরাং", declines="পর্যাপ্ত তথ্য নেই|নির্ণয় করা সম্ভব নয়",
    ),
    Language(  # Chinese
        "答案|答|正确选项|正確選項|最佳选项", "是|为|為|选|選|就是|应该是|應該是|应是|应为|应该为|应选|会是|将是",
        "或|或者|或是|还是|還是", "和|与|與|及|以及", option="选项|選項", chooses="选|選|选择|選擇",
        is_right="正确|正確|是正确|是正確|是对的", wrong="错误|错误的|錯誤|錯誤的|不|不能|不应|不应该|不可",
        doubts="不认为|不認為|是否|误以为|不确定", denies="不是|并非|並非|并不是|不为|不应该是", until="到|至",
        supposing="如果|假如|若|要是|假设|否则", but="而是|, 是|应该是", corrects="更正|纠正", therefore="所以|因此",
        bounds="小于|大于|少于|多于", declines="信息不足|条件不足|資訊不足|没有足够的信息|无法确定|無法確定|无法计算",
    ),
    Language(  # Dutch
        "antwoord", "is|luidt", "of", "en", option="optie", wrong="foute|verkeerde", denies="niet", supposing="als",
        because="omdat|want", scales="miljoen 6", comma_signs="het|een|dus|zijn|heeft|antwoord", but="maar",
        corrects="correctie", therefore="dus", bounds="minder dan|meer dan",
        declines="niet genoeg informatie|onvoldoende informatie",
    ),
    Language(  # French
        "réponse|bonne option|bon choix", "est|serait|sera", "ou|ou bien|et/ou", "et", option="la|l'option|le choix",
        modifiers="correcte|finale|exacte|juste", chooses="je choisis", is_right="est correct|est la bonne",
        wrong="mauvaise", doubts="ne pense pas|ne crois pas", denies="pas|ni|n'est pas|pas être",
        supposing="si|s'il|sinon", because="car|parce|puisque", during="en|pour|pendant|après|sur|les",
        scales="mille 3|millions 6|milliards 9", until="à", comma_signs="est|donc|les|des|une|pour|réponse",
        but="mais|c'est", therefore="donc|ainsi", bounds="moins de|inférieur à|supérieur à",
        declines="pas assez d'information|pas suffisamment d'information|impossible de déterminer",
    ),
    Language(  # German
        "antwort|endergebnis|richtige option|richtige lösung", "ist|lautet|wäre|beträgt", "oder|bzw.|und/oder",
        "und|sowie", option="antwort|also|daher|somit", chooses="ich wähle|richtig ist",
        is_right="ist richtig|ist korrekt|ist die richtige", wrong="falsche", doubts="glaube nicht|ob",
        denies="nicht|weder", supposing="wenn|falls|hätte|hätten|wären|sonst", because="weil|da|denn", until="bis",
        during="für|nach|pro|bei|von", scales="tausend 3|millionen 6|milliarden 9",
        comma_signs="der|das|ist|und|für|sind|beträgt|antwort", but="sondern", corrects="korrektur",
        therefore="also|daher|somit", bounds="weniger als|mehr als",
        declines="nicht genug information|nicht genügend information|nicht bestimmen",
    ),
    Language(  # Greek
        "απάντηση|σωστή επιλογή", "είναι", "ή", "και", option="η|το|επιλογή", wrong="λάθος|λανθασμένη",
        denies="δεν είναι|όχι", supposing="αν|εάν", because="επειδή|γιατί|διότι", but="αλλά", corrects="διόρθωση",
        therefore="άρα|επομένως", bounds="λιγότερο από|περισσότερο από", comma_signs="είναι|και|το|απάντηση",
        declines="δεν υπάρχουν αρκετές πληροφορίες",
    ),
    Language(  # Hindi
        "उत्तर|जवाब|सही विकल्प", "है|होगा|_", "या|अथवा", "और|तथा", option="विकल्प", is_right="सही है", wrong="गलत",
        denied="नहीं|गलत", supposing="यदि|अगर", scales="हज़ार 3|हजार 3|लाख 5|करोड़ 7", but="बल्कि|नहीं,",
        corrects="सुधार", therefore="इसलिए|अतः", declines="पर्याप्त जानकारी नहीं",
    ),
    Language(  # Indonesian
        "jawaban|jawabannya", "adalah|ialah|yaitu", "atau", "dan", option="pilihan|opsi",
        modifiers="yang|benar|tepat|paling|akhir", denies="bukan|bukanlah", supposing="jika|kalau", because="karena",
        scales="ribu 3|juta 6", comma_signs="adalah|yang|jadi|dengan|jawaban", but="melainkan|tetapi|tapi",
        corrects="koreksi", therefore="jadi", bounds="kurang dari|lebih dari",
        declines="tidak cukup informasi|tidak dapat ditentukan",
    ),
    Language(  # Italian
        "risposta", "è|sarebbe", "o|oppure", "e|ed", option="la|l'opzione", modifiers="corretta|giusta|esatta|finale",
        is_right="è corretta", denies="non|non può essere", supposing="se", because="perché|poiché",
        scales="mila 3|milioni 6", comma_signs="è|quindi|della|sono|risposta", but="ma|bensì", corrects="correzione",
        therefore="quindi|pertanto", bounds="meno di|più di",
        declines="non ci sono abbastanza informazioni|non è possibile determinare",
    ),
    Language(  # Japanese
        "答え|正解|解答|回答|正答|正しい選択肢", "は", "または|又は|か|もしくは|あるいは", "と|および|及び",
        option="選択肢", is_right="が正解|が正しい", wrong="不|誤った",
        denied="ではありません|ではない|ではなく|じゃない", because="です", until="から",
        supposing="もし|仮に|なら|場合", but="ではなく", corrects="訂正", therefore="したがって|よって",
        declines="情報が不足|情報が足りません|判断できません",
    ),
    Language(  # Korean
        "정답|답|답변", "은|는", "또는|혹은|이나|나", "와|과|및|그리고", option="선택지|보기", wrong="오|틀린",
        is_right="가 정답|이 정답", denied="가 아닙|이 아닙|가 아니|이 아니", because="입니다",
        supposing="만약|만일|라면|다면", but="아니라|아니고", corrects="정정", therefore="따라서|그러므로",
        declines="정보가 부족|알 수 없",
    ),
    Language(  # Persian
        "پاسخ|جواب", "_", "یا", "و", option="گزینه", modifiers="صحیح|درست|نهایی", denied="نیست", supposing="اگر",
        but="بلکه", corrects="اصلاح", therefore="بنابراین", bounds="کمتر از|بیشتر از",
        declines="اطلاعات کافی نیست|اطلاعات کافی وجود ندارد",
    ),
    Language(  # Polish
        "odpowiedź|odpowiedzią", "to|jest|brzmi", "lub|albo", "i|oraz", option="opcja", wrong="błędna", denies="nie",
        supposing="gdyby|jeśli", because="ponieważ|bo", comma_signs="jest|więc|się|wynosi|odpowiedź",
        but="ale|lecz|tylko", corrects="poprawka", therefore="zatem|więc", bounds="mniej niż|więcej niż",
        declines="za mało informacji|nie można określić",
    ),
    Language(  # Portuguese
        "resposta|alternativa correta|opção correta", "é|seria|será", "ou", "e", modifiers="correta|certa|final",
        option="a letra|a opção|a alternativa|letra|opção|alternativa", is_right="está correta",
        denies="não|não pode ser", supposing="se|caso", because="porque|pois", scales="mil 3|milhões 6",
        comma_signs="é|portanto|são|uma|resposta", but="mas|mas sim|e sim", corrects="correção",
        therefore="portanto|logo", bounds="menos de|mais de",
        declines="não há informações suficientes|não é possível determinar",
    ),
    Language(  # Russian
        "ответ|правильный вариант|верный вариант", "это|будет|равен|был бы|_", "или|либо", "и", option="вариант",
        wrong="неправильный|неверный", denies="не", denied="неверен|неверный|неправильный|не подходит",
        supposing="если|иначе", during="за|через|для|после|из", scales="тысяч 3|тысячи 3|миллиона 6|миллионов 6",
        comma_signs="на|что|это|составляет|итак|образом|ответ", but="а", corrects="исправление|поправка",
        therefore="итак|значит|таким образом", bounds="менее|более",
        declines="недостаточно информации|недостаточно данных|невозможно определить",
    ),
    Language(  # Spanish
        "respuesta|opción correcta", "es|sería|será", "o|u|y/o|o bien", "y|e", modifiers="correcta|final",
        option="la|la opción|la letra|el inciso|opción", chooses="elijo", is_right="es correcta|es la correcta",
        doubts="no creo", denies="no|ni|no son|no puede ser", supposing="si", because="porque|ya|pues",
        during="en|para|durante|los|las", scales="mil 3|millón 6|millones 6",
        comma_signs="el|los|las|por|tiene|entonces|respuesta", but="sino|, es", corrects="corrección",
        therefore="por lo tanto|entonces", bounds="menos de|más de",
        declines="no hay suficiente información|no se puede determinar",
    ),
    Language(  # Swahili
        "jibu", "ni|litakuwa|lingekuwa", "au|ama", "na", option="chaguo", modifiers="sahihi|la mwisho",
        is_right="ni sahihi", denies="si|sio|siyo", supposing="kama|ikiwa|iwapo", because="kwa", during="kwa|baada ya",
        but="bali", corrects="marekebisho", therefore="kwa hivyo|kwa hiyo", declines="hakuna taarifa za kutosha",
    ),
    Language(  # Telugu
        "సమాధానం|జవాబు", "_", "లేదా", "మరియు", option="ఎంపిక", wrong="తప్పు", denied="కాదు|తప్పు", supposing="ఒకవేళ",
        scales="వేలు 3|లక్షలు 5", but="కాదు,", corrects="సవరణ", therefore="కాబట్టి", declines="తగినంత సమాచారం లేదు",
    ),
    Language(  # Thai
        "คำตอบ|ตอบ", "คือ|เป็น|จะเป็น|ก็คือ|_", "หรือ", "และ|กับ", option="ข้อ|ตัวเลือก",
        modifiers="ที่ถูกต้อง|ที่ถูก|สุดท้าย", denies="ไม่ใช่", supposing="ถ้า|หาก", during="ใน|เวลา",
        scales="พัน 3|หมื่น 4|แสน 5|ล้าน 6", but="แต่", corrects="แก้ไข", therefore="ดังนั้น",
        declines="ข้อมูลไม่เพียงพอ",
    ),
    Language(  # Turkish
        "cevap|yanıt|doğru seçenek", "_", "veya|ya da", "ve", wrong="yanlış", denied="değil|değildir|yanlış",
        supposing="eğer|olsaydı", because="çünkü|seçeneği|seçeneğidir|şıkkı|şıkkıdır", scales="milyon 6",
        comma_signs="için|toplam|olarak|cevap", but="değil", corrects="düzeltme", therefore="dolayısıyla|yani",
        declines="yeterli bilgi yok|belirlenemez",
    ),
    Language(  # Ukrainian
        "відповідь", "це|буде|_", "або|чи", "і|та", option="варіант", wrong="неправильна", denies="не",
        supposing="якщо|якби", comma_signs="що|це|отже|відповідь", but="а", corrects="виправлення", therefore="отже",
        bounds="менше ніж|більше ніж", declines="недостатньо інформації|недостатньо даних|неможливо визначити",
    ),
    Language(  # Vietnamese
        "đáp án|câu trả lời|đáp số", "là|sẽ là", "hoặc|hay", "và", modifiers="đúng|cuối cùng|chính xác",
        denies="không phải", supposing="nếu", because="vì", scales="nghìn 3|triệu 6", comma_signs="là|của|vậy|đáp",
        but="mà", corrects="đính chính", therefore="vậy|do đó", bounds="ít hơn|nhiều hơn",
        declines="không đủ thông tin|không thể xác định",
    ),
)
# fmt: on

# Latin, Greek and Cyrillic words stand between spaces. Those of the later scripts may touch their neighbours.
_LAST_SPACED = "\u058f"
_LATIN_EXTENDED = ("\u1e00", "\u1eff")


def phrases(column: str, languages: Iterable[Language] = LANGUAGES) -> list[str]:
    """The phrases of one column, longest first."""
    found = {phrase for language in languages for phrase in getattr(language, column).split("|") if phrase}
    return sorted(found, key=lambda phrase: (-len(phrase), phrase))


SCALES = {word: int(power) for word, power in map(str.split, phrases("scales"))}


def any_of(column: str, languages: Iterable[Language] = LANGUAGES) -> str:
    """A pattern for any whole phrase of one column."""
    return either(phrases(column, languages))


def joining(column: str) -> str:
    """As `any_of`, without the words that are prepositions elsewhere, such as the Dutch "of" in "3 of 5"."""
    prepositions = phrases("during")
    return either(word for word in phrases(column) if word not in prepositions)


def either(words: Iterable[str]) -> str:
    """A pattern for any of these phrases, each of which must end where a word does."""
    return (
        "(?:" + ("|".join(re.escape(word) + (r"\b" if is_spaced(word[-1]) else "") for word in words) or "(?!)") + ")"
    )


def anywhere(words: list[str]) -> str:
    """As `either`, for a search: each phrase must also start where a word does."""
    whole = [word for word in words if is_spaced(word[0])]
    return rf"(?:\b{either(whole)}|{either(word for word in words if word not in whole)})"


def is_spaced(letter: str) -> bool:
    """Whether it is a letter of a script that parts its words by spaces."""
    return letter.isalpha() and (letter <= _LAST_SPACED or _LATIN_EXTENDED[0] <= letter <= _LATIN_EXTENDED[1])
