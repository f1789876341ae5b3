"""PostgreSQL and Redis for a machine that has neither, and the supervision of child processes. No Django."""


class StartupError(Exception):
    """Recibo cannot start. The message says why, and what to do."""
