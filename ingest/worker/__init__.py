"""`recibo worker`.

supervisor ─┬─ an RQ worker for each queue in jobs.py
            └─ the RQ worker of `runs`, which is the dispatcher ─┬─ children, which call the handlers
                                                                 └─ the lease enforcer, which kills them if it cannot
"""
