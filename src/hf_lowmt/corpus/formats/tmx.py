"""Translation memories in TMX 1.1 to 1.4. A unit's cells are named by their language tags."""

import codecs
from collections.abc import Iterator
from itertools import count
from typing import Any

from lxml import etree

from hf_lowmt.corpus.formats import Records
from hf_lowmt.corpus.lines import check_encoding
from hf_lowmt.corpus.packing import File
from hf_lowmt.errors import InputError

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the formatting codes of the original document.
_CODES = {"bpt", "ept", "it", "ph", "ut"}


def tmx_records(file: File, encoding: str) -> Records:
    """The file declares its own encoding, unless one other than UTF-8 is named."""
    check_encoding(encoding, file)
    is_named = not codecs.lookup(encoding).name.startswith("utf-8")
    with file.open() as stream:
        try:
            units = etree.iterparse(
                codecs.EncodedFile(stream, "utf-8", encoding) if is_named else stream,
                tag="{*}tu",
                encoding="utf-8" if is_named else None,
                resolve_entities="internal",
                no_network=True,
                remove_comments=True,
                remove_pis=True,
            )
            for number, (_, unit) in enumerate(units, 1):
                yield number, _cells(unit)
                unit.clear()
                while unit.getprevious() is not None:
                    del unit.getparent()[0]
        except (etree.XMLSyntaxError, UnicodeError) as error:
            place = f", line {line}" if (line := getattr(error, "lineno", None)) else ""
            raise InputError(
                f"{file}{place}: {getattr(error, 'msg', error)}; accepted: well-formed TMX without "
                "external entities, in the encoding that it declares or that --encoding names"
            ) from None


def _cells(unit: Any) -> dict[str, str | None]:
    cells: dict[str, str | None] = {}
    for variant in unit.iterchildren("{*}tuv"):
        tag = variant.get(_XML_LANG) or variant.get("lang") or ""
        names = (f"{tag} ({number})" if number > 1 else tag for number in count(1))
        text = "".join(
            part for segment in variant.iterchildren("{*}seg") for part in _text_in(segment)
        )
        cells[next(name for name in names if name not in cells)] = text.strip()
    return cells


def _text_in(element: Any) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if isinstance(child.tag, str) and child.tag.rpartition("}")[2] not in _CODES:
            yield from _text_in(child)
        yield child.tail or ""
