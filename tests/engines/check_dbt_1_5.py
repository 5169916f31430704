"""The artifacts of dbt 1.5 load."""

# requirements: dbt_1_5

from dbt_project import artifacts_load
from support import scratch

with scratch() as folder:
    artifacts_load(folder)
