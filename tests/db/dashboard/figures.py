import re
from html import unescape


def figure_at(client, url):
    """The total that the journal shows at this address, asked for as its page does."""
    link = re.search(r'hx-get="(/journal/totals/[^"]*)"', client.get(url).text)
    if not link:
        return 0
    [totals] = client.get(unescape(link[1])).context["totals"]
    return totals.figure
