"""Real servers, real processes and a real browser for the tests."""
