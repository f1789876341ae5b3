"""Events of a made-up invoicing service."""

from ingest.providers import Situation, Story


def invoice_issued(story: Story) -> None:
    invoice = {"id": "inv_" + story.token(14), "external_id": story.reference("nota")}
    for status in ("drafted", "issued"):
        body = {"type": f"invoice.{status}", "timestamp": story.time(), "data": invoice | {"status": status}}
        story.say(body, "msg_" + story.token(27))
        story.wait(seconds=10)


SITUATIONS = [Situation(invoice_issued, 1)]
