"""The stored form of each class. Type names and keys are the format, and locations and attribute names are not.

To move or rename a class, change its location. To rename an attribute, write its key as "key=attribute". Any other
change needs a step in migrations.py.
"""
