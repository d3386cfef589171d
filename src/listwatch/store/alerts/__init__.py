"""The alerts, the queue of what is yet to be judged, and the reads that judging needs."""
