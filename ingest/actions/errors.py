class ActionError(Exception):
    """An action declined to act. The message is a translated sentence for the person who asked."""
