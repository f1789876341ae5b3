"""`recibo worker`.

service ─┬─ a process for each group of tasks in tasks.py: inbox, checks, and the scheduler that gives RQ its jobs
         ├─ an RQ worker for each queue in jobs.py
         └─ the dispatcher ─┬─ children, which call the handlers
                            └─ the lease enforcer, which kills them if the dispatcher cannot
"""
