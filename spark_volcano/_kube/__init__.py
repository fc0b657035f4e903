"""The edge to the API server: credentials, requests and watches, all as plain JSON."""
