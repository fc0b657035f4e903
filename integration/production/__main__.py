"""Installs what `make test-production` needs. Its clusters' networks have no way out."""

import sys

from integration import install
from integration.production import helm, prometheus
from integration.production.karpenter import build

try:
    install.in_parallel(install.full, helm.program, prometheus.install)
    build.karpenter()  # After Volcano, since either build uses every core.
except install.SetupError as error:
    sys.exit(str(error))
