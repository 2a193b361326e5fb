"""Bytes to text, whatever the locale."""

import codecs
import re

NOT_UNICODE = "this is not UTF-8 or UTF-16 text. Save the file as UTF-8."

# What spreadsheets and editors save. Each rarer candidate would be one more way to guess wrongly.
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"]
_USUAL += [*(f"cp{page}" for page in range(1250, 1257)), "cp874", "cp932", "cp949", "gb18030", "big5"]
_SURE = 0.3
# Western text has its accents one or two at a time. Another script that is taken for it comes in runs.
_RUN = re.compile(rb"[\x80-\xff]{3}")


def unicode_encoding(start: bytes) -> str:
    """The codec of a YAML or JSON file that starts with these bytes. Both formats allow only Unicode."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode_text(data: bytes) -> str | None:
    """The text of a file in a format that names no encoding, or None if it is not text or its encoding is in doubt."""
    import chardet

    guess = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_USUAL, compat_names=False)
    if not (encoding := guess["encoding"]):
        return None
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        return None
    # A few accents never make a sure guess. One stands if it agrees with what most spreadsheets save.
    if encoding == "mac-roman" or text == data.decode("cp1252", "replace"):
        return None if _RUN.search(data) or (encoding == "mac-roman" and guess["confidence"] < _SURE) else text
    return text if encoding.startswith("utf") or guess["confidence"] >= _SURE else None
