"""The gang protocol as pure functions: from what the cluster shows to the next step."""
