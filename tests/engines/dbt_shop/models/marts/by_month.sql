{{ config(materialized='table') }}
select date_trunc('month', order_date) as month, sum(cents) as cents, sum(first_orders) as first_orders, max(top_running_cents) as top
from {{ ref('order_facts') }}
group by 1
