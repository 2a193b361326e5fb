"""Bytes to text, whatever the locale."""

import codecs

NOT_UNICODE = "this is not UTF-8 or UTF-16 text. Save the file as UTF-8."

# What spreadsheets and editors save. Each rarer candidate would be one more way to guess wrongly.
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"]
_USUAL += [*(f"cp{page}" for page in range(1250, 1257)), "cp874", "cp932", "cp949", "gb18030", "big5"]


def unicode_encoding(start: bytes) -> str:
    """The codec of a YAML or JSON file that starts with these bytes. Both formats allow only Unicode."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode_text(data: bytes) -> str | None:
    """The text of a file in a format that names no encoding, or None if it is not text."""
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_USUAL, compat_names=False)["encoding"]
    try:
        return data.decode(encoding) if encoding else None
    except UnicodeDecodeError:
        return None
