"""Track two: from the text of a reply to a value. No I/O, no Agno, no web, no database, and no built-in task.

Read it in this order:

1. `reasoning` sets think blocks and control tokens aside.
2. `syntax` finds candidates. It knows notations, and no schema.
3. `doubts` lists the reasons to doubt each candidate, and `prices` gives each reason a penalty.
4. `fitting` fits a candidate to a schema. It knows schemas, and no notation.
5. `choice` takes the cheapest candidate that fits. `recover` leads a reply through all five.

`words` holds every marker, key and phrase, as data. `actions` reads an agent's tool calls with the same stages.
"""
