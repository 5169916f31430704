-- The heavy one: two windows over every order.
with ranked as (
    select
        order_id,
        customer_id,
        order_date,
        cents,
        row_number() over (partition by customer_id order by order_date, order_id) as nth,
        sum(cents) over (partition by customer_id order by cents, order_id) as running_cents
    from {{ source('raw', 'orders') }}
)
select
    ranked.order_date,
    customers.region,
    count(*) as orders,
    sum(ranked.cents) as cents,
    sum(case when ranked.nth = 1 then 1 else 0 end) as first_orders,
    max(ranked.running_cents) as top_running_cents
from ranked
left join {{ ref('known_customers') }} as customers using (customer_id)
group by 1, 2
