"""Reads a PDF. It runs in a worker, because a PDF is as untrusted as code."""

import math
from collections import Counter
from typing import Any

_PAGES_READ = 60
_SAMPLES_PER_PAGE = 120


def read_pdf(_: Any, name: str) -> dict[str, Any]:
    import pypdfium2 as pdfium

    document = pdfium.PdfDocument(name)
    texts, images = [], 0
    sizes: Counter[str] = Counter()
    for index in range(min(len(document), _PAGES_READ)):
        page = document[index]
        text = page.get_textpage()
        texts.append(text.get_text_bounded()[:30_000])
        stride = text.count_chars() // _SAMPLES_PER_PAGE + 1
        for position in range(0, text.count_chars(), stride):
            if chr(pdfium.raw.FPDFText_GetUnicode(text, position)).isalpha():
                sizes[f"{_printed_size(pdfium.raw, text, position):.2f}"] += stride
        images += sum(1 for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE], max_depth=2))
    return {"pages": len(document), "text": "\n".join(texts), "sizes": sizes, "images": images}


def _printed_size(raw: Any, text: Any, position: int) -> float:
    """Many programs set a font at size 1, or 40, and scale it."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text, position, matrix)
    return float(raw.FPDFText_GetFontSize(text, position)) * math.hypot(matrix.c, matrix.d)
