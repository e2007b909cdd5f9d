"""Show whether a fix worked, by K-Bench's definitions.

`probe` follows a `plan`, holds `interviews` with one of the `agents`, and writes each `exchange` to a `folder` as rows
of a `transcript`. `score` turns those into `figures`, compares them in `scoring`, and gives `reports`.
"""
