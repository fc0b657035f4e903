"""From a planned Spark job to a supervised one: what the front ends share."""
