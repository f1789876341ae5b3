"""What the dashboard shows of Minha Konta."""

import json

from ingest.providers import N_, Instruction, Route, State

SCHEME = N_("The sender knew the secret, and signed these exact bytes with the time of sending.")
REGISTRATION_NOTE = N_(
    "If the portal shows an answer of 400 and nothing arrives here, the header names hold a space. "
    "The HAProxy front that comes with Recibo renames them."
)
WHEN_SILENT = N_("Minha Konta retries for less than 8 hours. After that, its support can replay events by Event-Id.")
ADVICE: dict[str, str] = {
    State.QUEUED: N_("It is waiting on a limit, and nothing has been debited. The provider retries for up to 2 hours."),
    State.HELD: N_(
        "The settlement agent is reviewing it, and it will settle or fail. Sending it again could pay twice."
    ),
}
ROUTES: dict[tuple[str, ...], Route] = {
    ("pix.payout.", "pix.return."): Route((State.PROCESSING,), (State.QUEUED, State.HELD), returns=True),
    ("pix.",): Route(optional=(State.CREATED,), failure=State.EXPIRED, returns=True),
    ("tef.transfer.received",): Route(failure=None),
}


def registration(types: list[str]) -> list[Instruction]:
    return [
        Instruction(
            N_(
                "Choose a long random secret and add it below, if you have not yet. "
                "A webhook registered with no secret is sent unsigned, and is refused."
            )
        ),
        Instruction(
            N_("Post this to /api/external/webhooks in Minha Konta's API, with the same secret and your credentials."),
            f'{{\n  "url": "{{url}}",\n  "secret": "…",\n  "events": {json.dumps(types)}\n}}',
        ),
        Instruction(N_("Send a webhook.test from Minha Konta's portal, and watch for it at the top of this page.")),
    ]
