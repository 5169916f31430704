{{ config(materialized='table') }}
select dayofweek(order_date) as weekday, sum(cents) as cents, sum(first_orders) as first_orders, max(top_running_cents) as top
from {{ ref('order_facts') }}
group by 1
