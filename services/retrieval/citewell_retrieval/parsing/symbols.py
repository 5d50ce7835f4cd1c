"""Symbol fonts draw a tick, or `≤`, in the place of an ordinary letter. This gives what they show."""

from citewell_retrieval.parsing.inline import TICKED, UNTICKED

_PRIVATE_USE = 0xF000  # Office adds this to a symbol's code, or doesn't


def _table(*pairs: tuple[str, str]) -> dict[int, str]:
    shown = {ord(code): sign for codes, signs in pairs for code, sign in zip(codes, signs, strict=True)}
    return shown | {_PRIVATE_USE + code: sign for code, sign in shown.items()}


_ASCII_SIGNS = " !#%&()+,./0123456789:;<=>?[]_{|}"
_FONTS = {
    "wingdings": _table(
        ("xýþ", TICKED * 3),
        ("opqr¨", UNTICKED * 5),
        ("ûüßàáâçèéêJL", "✗✓←→↑↓←→↑↓☺☹"),
        ("l§\x9f", "•••"),
    ),
    "wingdings 2": _table(("QRST", TICKED * 4), ("*£", UNTICKED * 2), ("OP", "✗✓")),
    "symbol": _table(
        (_ASCII_SIGNS, _ASCII_SIGNS),
        ("abcdefghijklmnopqrstuwxyz", "αβχδεφγηιϕκλμνοπθρστυωξψζ"),
        ("ABCDEFGHIKLMNOPQRSTUWXYZ", "ΑΒΧΔΕΦΓΗΙΚΛΜΝΟΠΘΡΣΤΥΩΞΨΖ"),
        ("-*£³¹»º±´¸°¥¬®«Þ·×Öå¢²ÒÓÔ", "−∗≤≥≠≈≡±×÷°∞←→↔⇒•⋅√∑′″®©™"),
    ),
}


def shown_in_font(text: str, font: str) -> str:
    return text.translate(_FONTS.get(font.lower(), {}))
