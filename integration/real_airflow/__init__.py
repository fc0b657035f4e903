"""A real Airflow for the tests of both tiers."""
