"""Gang scheduling for Spark on Kubernetes: a job starts whole, or waits holding nothing."""
