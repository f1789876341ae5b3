"""The ways in: the endpoint, the worker and the simulator."""
