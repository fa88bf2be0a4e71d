"""The queue: read, apply a rule, write.

A webhook's work is changed under that webhook's row lock, so each rule sees one writer at a time,
on every backend. Only two do without it: `publish` just adds, and pruning deletes an old event's
tentative jobs under that event's lock.
"""
