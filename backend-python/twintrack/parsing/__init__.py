"""Track two: from the text of a reply to a value. No I/O, no Agno, no web, no database.

Read it in this order:

1. `reasoning` sets think blocks and control tokens aside.
2. `syntax` finds candidates. It knows notations, and no schema.
3. `fitting` fits a candidate to a schema. It knows schemas, and no notation.
4. `recover` takes the best candidate, unless the `floor` refuses it.

`words` holds every marker, key and phrase, as data. `cleanup` tidies the built-in tasks' values, `labels` matches
them to records, and `actions` reads an agent's tool calls with the same stages.
"""
