"""The artifacts of dbt 1.7 load."""

# requirements: dbt_1_7

from dbt_project import artifacts_load
from support import scratch

with scratch() as folder:
    artifacts_load(folder)
