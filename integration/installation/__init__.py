"""The package as a user installs it, in environments that know nothing of the checkout."""
