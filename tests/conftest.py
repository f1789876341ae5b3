pytest_plugins = ["tests.harness.servers"]
