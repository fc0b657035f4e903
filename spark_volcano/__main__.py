"""`python -m spark_volcano` is the `spark-volcano` command."""

import sys

from spark_volcano._cli.main import main

sys.exit(main())
