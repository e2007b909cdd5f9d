"""`kbench-otel run`: the monitor attached to a program that knows nothing of it.

The launcher's process runs `launch`, `child` and `advice`. The program's processes reach `hook` at start-up, through
`kbench_otel.pth` or `boot/sitecustomize.py`, and `inside` when they make a provider.
"""
