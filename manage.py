#!/usr/bin/env python
from recibo.cli import main

if __name__ == "__main__":
    main()
