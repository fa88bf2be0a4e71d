"""The queue: read, apply a rule, write.

Apart from `publish`, which only adds, every change to a webhook's work is made under that
webhook's row lock. So each rule sees one writer at a time, on every backend.
"""
