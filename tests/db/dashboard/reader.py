import html
import re


def words(response):
    """A page as its reader sees it: no markup, and single spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def hidden_fields(response, action=""):
    """What a browser would send unasked: from the form with this action, or from the whole page."""
    text = response.text.partition(f'action="{action}"')[2].partition("</form>")[0] if action else response.text
    return {name: html.unescape(value) for name, value in re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', text)}
