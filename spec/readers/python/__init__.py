"""Machines in Python source, which is parsed and never imported.

`execute.py` follows the statements of a module on paper, with the values of `values.py`. Whatever
the text alone does not tell is `NotKnown`, and a machine that depends on it is refused.

The machines of libraries are modelled as far as `readers/objects/` looks at them, and then handed
to those same readers, so a library means one thing, live or in source.
"""
