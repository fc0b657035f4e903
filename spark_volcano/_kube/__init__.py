"""The Kubernetes API as plain JSON, with retries and renewed credentials."""
