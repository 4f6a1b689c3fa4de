"""`kubectl pfx-trace`.

Each node gets an idle pod, in which `kubectl exec` runs `pfx-trace --stream`. The names of the pods
to trace go down its stdin, and a recording comes up its stdout. A local `pfx-trace --replay-from`
merges those. The recording avoids the container's own stdout, which the node logs.
"""
