def pytest_addoption(parser):
    parser.addoption("--faults", type=int, default=0, help="how many faults the long run draws; 0 means each once")
    parser.addoption("--fault-seed", type=int, default=1)
