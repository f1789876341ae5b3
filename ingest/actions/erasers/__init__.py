"""One small eraser for each kind of personal data. `ingest.actions.privacy` decides whose data goes, and when."""
