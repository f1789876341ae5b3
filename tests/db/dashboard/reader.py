import html
import re


def words(response):
    """A page as its reader sees it: no markup, and single spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())
