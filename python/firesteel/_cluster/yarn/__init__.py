"""The master `yarn`: executors in the containers of Hadoop's own distributed shell.

`launch` is the submitter's side, and `container` the nodes'.
"""
