"""What the dashboard shows of Mono."""

from ingest.providers import N_, Advice, Instruction, Reason, Route, State

SCHEME = N_("The sender knew the secret, and signed these exact bytes with the time of sending.")
REGISTRATION = [
    Instruction(
        N_(
            "Register this URL as a webhook in Mono, for every type of event. "
            "It must be reachable from the internet, so it cannot be localhost."
        )
    ),
    Instruction(N_("Add the secret that Mono gives you, below. Keep its whsec_ prefix, which is part of the key.")),
    Instruction(N_("Cause an event, such as a small transfer, and watch for it at the top of this page.")),
]
REGISTRATION_NOTE = N_("The worked example of a signature in Mono's documentation is wrong, so do not test with it.")
ROUTES: dict[tuple[str, ...], Route] = {
    ("outgoing_transfer.",): Route((State.CREATED, State.PROCESSING)),
    ("collection_intent_",): Route((State.PROCESSING,)),
    ("account_credited", "ledger_"): Route(failure=None),
}
REASONS = {
    "key_not_found": Reason(N_("the Bre-B key does not exist"), Advice.DETAILS),
    "key_suspended": Reason(N_("the Bre-B key is suspended"), Advice.BANK),
    "invalid_key_format": Reason(N_("the Bre-B key is not written correctly"), Advice.DETAILS),
    "amount_exceeds_balance_limit": Reason(N_("the amount exceeds a balance limit")),
    "creditor_account_not_found": Reason(N_("the account does not exist"), Advice.DETAILS),
    "risk_control": Reason(N_("a risk control stopped it"), public=False),
    "breb_timeout": Reason(N_("Bre-B timed out"), Advice.RETRY),
    "inactivity": Reason(N_("it went unused for too long")),
}
