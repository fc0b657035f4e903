"""`spark-volcano controller`: the reconciler, for every job, in whichever replica leads."""
