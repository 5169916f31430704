{{ config(materialized='table') }}
select order_date, sum(cents) as cents, sum(first_orders) as first_orders, max(top_running_cents) as top
from {{ ref('order_facts') }}
group by 1
