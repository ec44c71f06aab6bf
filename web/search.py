"""A Sphinx extension whose search takes "top-p" for one term, and not for "top" and "p"."""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish


class WithHyphens(SearchEnglish):
    js_splitter_code = r"""
var splitQuery = (query) => query.match(/[\p{L}\p{N}_]+(?:-[\p{L}\p{N}_]+)*/gu) ?? [];
"""

    def split(self, input: str) -> list[str]:
        return super().split(input) + re.findall(r"\w+(?:-\w+)+", input)


def setup(app: Sphinx) -> None:
    app.add_search_language(WithHyphens)
